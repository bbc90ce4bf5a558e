import { type Agent, actingAgent, everyAgent, lists } from "../agents/agent.ts";
import { CLI_NAMES } from "../config/builtins.ts";
import type { BuiltinName } from "../config/define.ts";
import type { CallRequest } from "../gate/call-request.ts";
import { renameKeys } from "../tools/property-names.ts";
import { servedName } from "../tools/served-name.ts";
import { showSchema } from "../tools/shown-schema.ts";
import type { Tool } from "../tools/tool.ts";

/** The built-in that starts a subagent. An agent has it if it declares any. */
export const DELEGATE = "Agent";

const OUTPUT = "StructuredOutput";

const OUR_NAMES = new Map(
  [...Object.entries(CLI_NAMES), ["agent", DELEGATE], ["skill", "Skill"], ["structured_output", OUTPUT]].map(
    ([ours, cli]) => [cli, ours],
  ),
);

export const mcpName = (tool: Tool): string => `mcp__${tool.server}__${servedName(tool)}`;

export const builtinNames = ({ builtins }: Agent): string[] =>
  Object.keys(builtins).map((name) => CLI_NAMES[name as BuiltinName]);

/** The CLI has one table of tools and one of skills, so a member's are kept apart by an ending that no server's name can have. */
export function suffixOf(agent: Agent, owner: Agent): string {
  return owner.id === agent.id ? "" : `--${everyAgent(agent).indexOf(owner)}`;
}

/** The name among `offered` of a member's tool that was called before the config gave that member another place in its roster. */
export function renumbered(called: string, offered: readonly string[]): string {
  const plain = (name: string): string => name.replace(/--\d+__/, "--__");
  return offered.includes(called) ? called : (offered.find((name) => plain(name) === plain(called)) ?? called);
}

/** A tool of `owner`, which is `agent` or one of its members, as the CLI is to know it. */
export function servedAs(agent: Agent, owner: Agent, tool: Tool): Tool {
  const suffix = suffixOf(agent, owner);
  // The CLI reads the effect only to run calls side by side, as those of a client's tools are.
  return suffix
    ? { ...tool, server: tool.server + suffix, effect: tool.server === "client" ? "none" : tool.effect }
    : tool;
}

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

/** Translates a call from the CLI's names to ours. Whatever is not one of the caller's own tools counts as a built-in. */
export function callRequest(
  agent: Agent,
  toolUseId: string,
  cliName: string,
  input: unknown,
  subagent: string | undefined,
): CallRequest {
  const caller = actingAgent(agent, subagent);
  const own = caller.tools.find((tool) => cliName === mcpName(servedAs(agent, caller, tool)));
  const schema = cliName === OUTPUT ? agent.output?.jsonSchema : own?.inputSchema;
  const given = typeof input === "object" && input !== null ? (input as Record<string, unknown>) : {};
  return {
    toolUseId,
    server: own?.server ?? "builtin",
    // The model may make a name up, and it is stored as text.
    tool: own?.name ?? OUR_NAMES.get(cliName) ?? cliName.replace(/\p{C}/gu, "").slice(0, 128),
    input: schema ? renameKeys(given, showSchema(schema).originals) : given,
    subagent,
  };
}

/** Translates an input back for the CLI, which checks a structured output against the schema that it was given. */
export function cliInput(agent: Agent, cliName: string, input: Record<string, unknown>): Record<string, unknown> {
  return cliName === OUTPUT && agent.output ? renameKeys(input, showSchema(agent.output.jsonSchema).standIns) : input;
}
