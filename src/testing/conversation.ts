import { NEW_PROMPT } from "../egress/conversation/changes.ts";
import type { Block, Message, ModelRequest, RequestBody, ToolDefinition, ToolResult } from "./request.ts";
import { shortName } from "./tool-names.ts";

/** What the CLI says in the user's name. */
const FROM_THE_CLI = /^(<system-reminder>|Base directory for this skill:|\[structured-output-enforce\]|\[Image: )/;

export function readRequest(body: RequestBody, headers: Record<string, string>): ModelRequest {
  const calls = new Map<string | undefined, Block>();
  let prompt = "";
  let results: ToolResult[] = [];
  for (const { role, content } of body.messages) {
    for (const block of blocksOf(content)) {
      if (block.type === "tool_use") calls.set(block.id, block);
      else if (block.type === "tool_result") results.push(toResult(block, calls.get(block.tool_use_id)));
      else if (role === "user" && block.text !== undefined && !FROM_THE_CLI.test(block.text)) {
        // The CLI adds a line break to a message that another follows.
        prompt = block.text.trimEnd();
        results = [];
      }
    }
  }
  return {
    model: body.model,
    system: promptInForce(body),
    tools: toolsInForce(body),
    messages: body.messages,
    kind: headers["x-claude-code-request-class"] ?? "main",
    prompt,
    results,
    headers,
    body,
  };
}

interface ToolChange {
  type: string;
  name: string;
  definition: ToolDefinition | undefined;
  path: string;
}

/** The tools that system messages add and remove, in order. */
export function toolChanges(messages: Message[]): ToolChange[] {
  return messages.flatMap(({ content }, index) =>
    blocksOf(content).flatMap(({ type, tool }, place) => {
      if (type !== "tool_addition" && type !== "tool_removal") return [];
      const { name = "", definition } = tool as { name?: string; definition?: ToolDefinition };
      return [{ type, name: definition?.name ?? name, definition, path: `messages.${index}.content.${place}` }];
    }),
  );
}

function toolsInForce({ tools = [], messages }: RequestBody): string[] {
  const names = new Set(tools.map(({ name }) => name));
  for (const { type, name } of toolChanges(messages)) names[type === "tool_addition" ? "add" : "delete"](name);
  return [...names];
}

function promptInForce({ system, messages }: RequestBody): string {
  const replacement = messages
    .flatMap(({ role, content }) => (role === "system" ? blocksOf(content) : []))
    .findLast(({ text }) => text?.startsWith(NEW_PROMPT));
  return replacement?.text?.slice(NEW_PROMPT.length) ?? textOf(system);
}

export function textOf(content: string | { type: string; text?: string }[] | undefined): string {
  return typeof content === "string" ? content : (content ?? []).flatMap((block) => block.text ?? []).join("\n");
}

export function blocksOf(content: string | Block[]): Block[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function toResult(result: Block, call: Block | undefined): ToolResult {
  return {
    id: result.tool_use_id ?? "",
    tool: shortName(call?.name ?? ""),
    input: call?.input ?? {},
    text: textOf(result.content),
    isError: result.is_error === true,
  };
}
