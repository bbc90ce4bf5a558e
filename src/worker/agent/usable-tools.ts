import type { Agent } from "../../agents/agent.ts";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { SkippedTool } from "../../db/tables/mcp-listings.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { skipped } from "../../tools/mcp-listing.ts";
import { whyUnusable } from "../../tools/shown-schema.ts";
import { listingKey, storeListing } from "./listings.ts";

/**
 * The agent without the tools that the model cannot be given, which are named to clients. Its config must still load,
 * and its stored definition still open, so not every such tool can be refused where it is defined.
 */
export async function withUsableTools(queries: Queries, lease: Lease, agent: Agent): Promise<Agent> {
  const mistake = agent.output && whyUnusable({ description: "", inputSchema: agent.output.jsonSchema });
  if (mistake) throw new Refusal("invalid", `The agent's output cannot be used: ${mistake}. Correct it in the config.`);

  const skips = new Map<string, SkippedTool[]>();
  const tools = agent.tools.filter((tool) => {
    const reason = whyUnusable(tool);
    if (reason) skips.set(tool.server, [...(skips.get(tool.server) ?? []), skipped(tool.name, reason)]);
    return !reason;
  });
  for (const [server, listing] of skips)
    await storeListing(queries, lease, listingKey(lease, agent.id, server), listing);
  return skips.size === 0 ? agent : { ...agent, tools };
}
