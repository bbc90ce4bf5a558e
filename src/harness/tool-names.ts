import { createHash } from "node:crypto";
import { type Agent, lists } from "../agents/agent.ts";
import { CLI_NAMES } from "../config/builtins.ts";
import type { CallRequest } from "../gate/call-request.ts";
import type { Tool } from "../tools/tool.ts";

/** The built-in that starts a subagent. An agent has it if it declares any. */
export const DELEGATE = "Agent";

const OUR_NAMES = new Map(
  [
    ...Object.entries(CLI_NAMES),
    ["agent", DELEGATE],
    ["skill", "Skill"],
    ["structured_output", "StructuredOutput"],
  ].map(([ours, cli]) => [cli, ours]),
);

const MAX_NAME = 64;

/** A tool's name within its server. One that a provider would refuse gets a stand-in. */
export function servedName({ server, name }: Tool): string {
  const room = MAX_NAME - `mcp__${server}__`.length;
  if (name.length <= room && /^[\w-]+$/.test(name)) return name;
  return `${name.replace(/[^\w-]/g, "_").slice(0, room - 7)}_${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}

const mcpName = (tool: Tool): string => `mcp__${tool.server}__${servedName(tool)}`;

/** The CLI's names for the tools and built-ins that a subagent lists. */
export function cliNames(agent: Agent, names: readonly string[]): string[] {
  const builtins = Object.entries(CLI_NAMES).filter(
    ([ours]) => names.includes(ours) && Object.hasOwn(agent.builtins, ours),
  );
  return [
    ...builtins.map(([, cli]) => cli),
    ...agent.tools.filter(({ server, name }) => lists(names, { server, tool: name })).map(mcpName),
  ];
}

/** Translates a call from the CLI's names to ours. Whatever is not one of the agent's own tools counts as a built-in. */
export function callRequest(
  agent: Agent,
  toolUseId: string,
  cliName: string,
  input: unknown,
  subagent: string | undefined,
): CallRequest {
  const own = agent.tools.find((tool) => cliName === mcpName(tool));
  return {
    toolUseId,
    server: own?.server ?? "builtin",
    // The model may make a name up, and it is stored as text.
    tool: own?.name ?? OUR_NAMES.get(cliName) ?? cliName.replace(/\p{C}/gu, "").slice(0, 128),
    input: typeof input === "object" && input !== null ? (input as Record<string, unknown>) : {},
    subagent,
  };
}
