import type { Block, Message, ModelRequest, RequestBody, ToolResult } from "./request.ts";
import { shortName } from "./tool-names.ts";

/** What the CLI says in the user's name. */
const FROM_THE_CLI = /^(<system-reminder>|Base directory for this skill:|\[structured-output-enforce\]|\[Image: )/;

export function readRequest(body: RequestBody, headers: Record<string, string>): ModelRequest {
  const calls = new Map<string | undefined, Block>();
  let prompt = "";
  let results: ToolResult[] = [];
  for (const { role, content } of body.messages) {
    for (const block of blocks(content)) {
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
    system: textOf(body.system),
    tools: body.tools?.map((tool) => tool.name) ?? [],
    messages: body.messages,
    kind: headers["x-claude-code-request-class"] ?? "main",
    prompt,
    results,
    headers,
    body,
  };
}

/** Throws where the real API answers 400: calls and results must pair up. Neighbours of one role count as one turn. */
export function checkPairing(messages: Message[]): void {
  const seen = new Set<string | undefined>();
  const open = new Set<string | undefined>();
  const requireAnswered = (): void => {
    if (open.size > 0)
      throw new Error(`tool_use ids were found without tool_result blocks after: ${[...open].join(", ")}`);
  };
  let previous = "";
  for (const { role, content } of messages.filter((message) => message.role !== "system")) {
    if (role === "assistant" && previous === "user") requireAnswered();
    previous = role;
    for (const block of blocks(content)) {
      if (block.type === "tool_use") {
        if (seen.has(block.id)) throw new Error(`tool_use ids must be unique: ${block.id}`);
        seen.add(block.id);
        open.add(block.id);
      } else if (block.type === "tool_result" && !open.delete(block.tool_use_id)) {
        throw new Error(`tool_result ${block.tool_use_id} has no tool_use block in the previous message`);
      }
    }
  }
  requireAnswered();
}

export function textOf(content: string | { type: string; text?: string }[] | undefined): string {
  return typeof content === "string" ? content : (content ?? []).flatMap((block) => block.text ?? []).join("\n");
}

function blocks(content: string | Block[]): Block[] {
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
