// An edited prompt or tool list, and an admin's instructions, as blocks for a system message at the end.
import type { StepBlock } from "../../db/tables/calls.ts";
import type { Told } from "../../db/tables/exchanges.ts";
import { blocksOf, digest, type RequestBody } from "./messages.ts";

export const NEW_PROMPT =
  "The operator has replaced the system prompt. From here on, follow this one in its place:\n\n";
const NO_PROMPT = "(There is no system prompt.)";
const INLINE_TOOLS_BETA = "inline-tools-2026-09-15";
/** What the CLI puts ahead of the agent's prompt. It changes with the CLI's version. */
const PREAMBLE = /^(x-anthropic-billing-header: .*|You are a Claude agent, built on Anthropic's Claude Agent SDK\.)$/;

/** What a request's own `system` and `tools` tell the model. */
export function toldBy(body: RequestBody): Told {
  const tools = definitionsOf(body).map((tool) => [tool.name, digest(JSON.stringify(tool))]);
  return { prompt: digest(promptOf(body)), tools: Object.fromEntries(tools), instructions: 0, betas: [] };
}

/** The blocks that bring the model from `before` to what the request and the instructions now say. */
export function changesSince(
  before: Told,
  body: RequestBody,
  instructions: readonly string[],
): { blocks: StepBlock[]; told: Told } {
  const now = toldBy(body);
  const removed = Object.keys(before.tools).filter((name) => !Object.hasOwn(now.tools, name));
  const defined = definitionsOf(body).filter(({ name }) => now.tools[name] !== before.tools[name]);
  const prompts = now.prompt === before.prompt ? [] : [NEW_PROMPT + (promptOf(body) || NO_PROMPT)];
  const blocks = [
    ...removed.map((name) => ({ type: "tool_removal", tool: { type: "tool_reference", name } })),
    ...defined.map((definition) => ({ type: "tool_addition", tool: { type: "tool_definition", definition } })),
    ...[...prompts, ...instructions.slice(before.instructions)].flatMap(blocksOf),
  ];
  const betas = [...new Set([...before.betas, ...(defined.length > 0 ? [INLINE_TOOLS_BETA] : [])])];
  return { blocks, told: { ...now, instructions: instructions.length, betas } };
}

function promptOf({ system }: RequestBody): string {
  const texts = blocksOf(system).map(({ text }) => text ?? "");
  return texts.filter((text) => !PREAMBLE.test(text)).join("\n\n");
}

function definitionsOf({ tools = [] }: RequestBody): NonNullable<RequestBody["tools"]> {
  return tools.map(({ cache_control: _, ...definition }) => definition);
}
