// What a session remembers of its servers' tools, from one wake to the next.
import type { Queries } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import type { Listing, SkippedTool } from "../../db/tables/mcp-listings.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { appendEvents, type NewEvent } from "../../sessions/log/append-events.ts";
import type { McpError } from "../../sessions/log/events.ts";
import { isSkipped } from "../../tools/mcp-listing.ts";

/** Two members of a roster may each have a server of one name. */
export function listingKey({ session }: Lease, agentId: string, server: string): string {
  return agentId === session.agent_id ? server : `${agentId}/${server}`;
}

export async function storedListing(
  queries: Queries,
  { session }: Lease,
  server: string,
): Promise<Listing | undefined> {
  const row = await queries
    .selectFrom("mcp_listings")
    .select("tools")
    .where((each) => each.and({ session_id: session.id, server }))
    .executeTakeFirst();
  return row?.tools;
}

/** Stores a listing that has changed, and in the same transaction tells clients of each tool that is newly skipped. */
export async function storeListing(queries: Queries, lease: Lease, server: string, listing: Listing): Promise<void> {
  const stored = await storedListing(queries, lease, server);
  const tools = json(listing);
  if (stored && json(stored) === tools) return;
  const told = new Set(stored?.filter(isSkipped).map(sentenceOf));
  const news = listing
    .filter(isSkipped)
    .map(sentenceOf)
    .filter((sentence) => !told.has(sentence));
  await lease.write(async (tx, { id }) => {
    await tx
      .insertInto("mcp_listings")
      .values({ session_id: id, server, tools })
      .onConflict((conflict) => conflict.columns(["session_id", "server"]).doUpdateSet({ tools }))
      .execute();
    if (news.length > 0) await appendEvents(tx, id, [skipNotice(server.replace(/^.*\//, ""), news)]);
  });
}

const sentenceOf = ({ label, reason }: SkippedTool): string => `The tool ${label} is left out: ${reason}.`;

function skipNotice(server: string, sentences: string[]): NewEvent {
  const owner = server === "app" || server === "client" ? "the agent's definition" : `the MCP server ${server}`;
  const error: McpError = {
    type: "mcp_connection_failed_error",
    mcp_server_name: server,
    message: `${sentences.join(" ")} Correct this in ${owner}. The turn goes on with the other tools.`,
    // The other two statuses tell a client that the turn is over.
    retry_status: { type: "retrying" },
  };
  return { body: { type: "session.error", error } };
}
