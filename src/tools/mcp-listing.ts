// Reads a server's tools one by one, so that a malformed entry costs only itself.
import { setImmediate } from "node:timers/promises";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ResultSchema, ToolSchema } from "@modelcontextprotocol/sdk/types.js";
import { isNode } from "../config/subschemas.ts";
import type { ObjectSchema } from "../config/tool-input.ts";
import type { ListedTool, Listing, SkippedTool } from "../db/tables/mcp-listings.ts";
import type { McpServer } from "./mcp-server.ts";
import { servedName } from "./served-name.ts";
import { whyUnusable } from "./shown-schema.ts";

const LIST_MS = 15_000;
const MAX_TOOLS = 256;
const MAX_NAME = 128;

/** An approver reads the name, so it may hold nothing that they would overlook. */
export const isToolName = (name: string): boolean =>
  name !== "" && name.length <= MAX_NAME && name === name.trim() && !/[\p{C}\p{Zl}\p{Zp}]/u.test(name);

export const isSkipped = (entry: Listing[number]): entry is SkippedTool => "reason" in entry;

export function skipped(name: string, reason: string): SkippedTool {
  const label = JSON.stringify(name.length > MAX_NAME ? `${name.slice(0, MAX_NAME)}…` : name);
  return { label: label.replace(/\p{C}/gu, "\ufffd"), reason };
}

/** The tools that the agent is meant to have: those it can be given, then those it cannot. */
export async function readListing(client: Client, { name: server, policy }: McpServer): Promise<Listing> {
  const [tools, skips, signal] = [new Map<string, ListedTool>(), [] as SkippedTool[], AbortSignal.timeout(LIST_MS)];
  let [cursor, position]: [unknown, number] = [undefined, 0];
  do {
    // Unlike `listTools`, this compiles none of the server's schemas.
    const page = await client.request({ method: "tools/list", params: { cursor } }, ResultSchema, { signal });
    if (!Array.isArray(page.tools)) throw new Error("its answer to tools/list holds no list of tools");
    for (const entry of page.tools as unknown[]) {
      position++;
      if (!isNode(entry) || typeof entry.name !== "string")
        skips.push({ label: `number ${position}`, reason: "it has no name" });
      else if (policy(entry.name)) {
        const tool = readTool(entry.name, entry);
        if (isSkipped(tool)) skips.push(tool);
        else {
          const served = servedName({ server, name: tool.name });
          const twin = tools.get(served);
          if (twin && JSON.stringify(twin) !== JSON.stringify(tool))
            skips.push(skipped(twin.name, "a later tool goes by the same name, and is used in its place"));
          tools.set(served, tool);
        }
      }
      if (Math.max(tools.size, skips.length) > MAX_TOOLS)
        throw new Error(`it offers over ${MAX_TOOLS} tools; choose among them`);
      // Converting schemas is work for this process, which serves other sessions too.
      await setImmediate();
      signal.throwIfAborted();
    }
    cursor = page.nextCursor;
  } while (cursor);
  return [...tools.values(), ...skips];
}

/** Only what is used is checked: a mistake in `outputSchema`, `title` or `icons` does no harm. */
function readTool(name: string, entry: Record<string, unknown>): ListedTool | SkippedTool {
  if (!isToolName(name))
    return skipped(name, `a name must have 1 to ${MAX_NAME} visible characters, with no space at either end`);
  const inputSchema = inputSchemaOf(entry.inputSchema ?? {});
  if (!inputSchema) return skipped(name, "its input schema does not describe an object");
  const tool = {
    name,
    description: typeof entry.description === "string" ? entry.description : "",
    inputSchema,
    readOnly: isNode(entry.annotations) && entry.annotations.readOnlyHint === true,
  };
  const reason = whyUnusable(tool);
  return reason ? skipped(name, reason) : tool;
}

function inputSchemaOf(given: unknown): ObjectSchema | undefined {
  // This parser puts the keys in the order that fingerprints are taken over.
  const parsed = ToolSchema.shape.inputSchema.safeParse(given);
  if (parsed.success) return parsed.data;
  if (!isNode(given) || ![given.type ?? "object"].flat().includes("object")) return undefined;
  // Some languages write a field that is not set as null, and an empty object as [].
  const isUnset = ([key, value]: [string, unknown]): boolean =>
    ["properties", "required"].includes(key) && (value === null || (Array.isArray(value) && value.length === 0));
  return { ...Object.fromEntries(Object.entries(given).filter((field) => !isUnset(field))), type: "object" };
}
