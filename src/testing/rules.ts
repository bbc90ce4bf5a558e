// What the Messages API refuses. Each check throws the message of its 400. docs/testing.md lists them.
import { Ajv2020 } from "ajv/dist/2020.js";
import { blocksOf, toolChanges } from "./conversation.ts";
import type { Block, Message, ModelRequest, RequestBody, ToolDefinition } from "./request.ts";
import { isThinking, type Signer } from "./signatures.ts";

export const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const MAX_BREAKPOINTS = 4;
const PROPERTY_NAME = /^[a-zA-Z0-9_.-]{1,64}$/;
export const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const INLINE_TOOLS_BETA = "inline-tools-2026-09-15";
const TOOL_CHANGES_BETA = "mid-conversation-tool-changes-2026-07-01";

const ajv = new Ajv2020({ validateFormats: false });

export const hasBeta = ({ headers }: ModelRequest, beta: string): boolean =>
  (headers["anthropic-beta"] ?? "").split(/\s*,\s*/).includes(beta);

export function checkRules(request: ModelRequest, signer: Signer): void {
  const { body } = request;
  for (const [index, tool] of (body.tools ?? []).entries()) checkSchema(tool, `tools.${index}.custom`);
  for (const index of body.messages.keys()) checkMessage(body.messages, index);
  checkPairing(body.messages);
  checkToolChanges(request);
  checkBreakpoints(body);
  checkBinding(request, signer);
}

function checkSchema({ input_schema }: ToolDefinition, path: string): void {
  if (!input_schema) return;
  const { $schema: _, ...keywords } = input_schema;
  if (!ajv.validateSchema(keywords))
    throw new Error(`${path}.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12.`);
  if (!Object.keys(keywords.properties ?? {}).every((name) => PROPERTY_NAME.test(name)))
    throw new Error(`${path}.input_schema.properties: Property keys should match pattern '${PROPERTY_NAME.source}'`);
}

function checkMessage(messages: Message[], index: number): void {
  const { role, content } = messages[index] as Message;
  const blocks = blocksOf(content);
  const inner = blocks.flatMap((block) => (Array.isArray(block.content) ? block.content : []));
  if ([...blocks, ...inner].some(({ type, text }) => type === "text" && !text))
    throw new Error("messages: text content blocks must be non-empty");
  if (role === "assistant" && blocks.slice(-1).some(isThinking))
    throw new Error(`messages.${index}: The final block in an assistant message cannot be \`thinking\`.`);
  if (role !== "system" || blocks.length === 0) return;
  const before = messages.slice(0, index).findLast((message) => message.role !== "system");
  const after = messages.slice(index).find((message) => message.role !== "system");
  if (before?.role !== "user" || after?.role === "user")
    throw new Error(
      `messages.${index}: role 'system' must follow a 'user' message, and precede an 'assistant' message or end the array`,
    );
}

/** Calls and results must pair up. Neighbours of one role count as one turn. */
function checkPairing(messages: Message[]): void {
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
    for (const block of blocksOf(content)) {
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

function checkToolChanges(request: ModelRequest): void {
  const declared = new Set(request.body.tools?.map(({ name }) => name));
  for (const { type, name, definition, path } of toolChanges(request.messages)) {
    if (!hasBeta(request, INLINE_TOOLS_BETA) && (definition || !hasBeta(request, TOOL_CHANGES_BETA)))
      throw new Error(`${path}: this ${type} needs the beta header ${INLINE_TOOLS_BETA}`);
    if (definition) checkSchema(definition, `${path}.tool.definition`);
    else if (!declared.has(name)) throw new Error(`${path}: ${type} references the unknown tool '${name}'`);
    declared.add(name);
  }
}

function checkBreakpoints({ system = [], tools = [], messages }: RequestBody): void {
  const all: Partial<Block>[] = [
    ...blocksOf(system),
    ...tools,
    ...messages.flatMap(({ content }) => blocksOf(content)),
  ];
  if (all.filter((block) => block.cache_control).length > MAX_BREAKPOINTS)
    throw new Error(`A maximum of ${MAX_BREAKPOINTS} blocks with cache_control may be provided.`);
}

function checkBinding(request: ModelRequest, { mismatches: [path] }: Signer): void {
  const binding = request.body.thinking?.block_binding;
  if (binding && !hasBeta(request, BINDING_BETA))
    throw new Error("thinking.block_binding: Extra inputs are not permitted");
  if (path && binding?.prefix_mismatch_behavior !== "drop_block") {
    throw new Error(
      `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. ` +
        'Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to "drop_block".',
    );
  }
}
