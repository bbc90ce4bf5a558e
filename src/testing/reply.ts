import { randomBytes } from "node:crypto";
import { stringify } from "lossless-json";
import type { Block, ModelRequest, Usage } from "./request.ts";
import { BINDING_BETA, hasBeta } from "./rules.ts";
import type { Signer } from "./signatures.ts";
import { fullName } from "./tool-names.ts";

export interface DetailedReply {
  /** An array gives the exact deltas of the stream. */
  text?: string | string[];
  /** The text of the first thinking block, which clients get as a progress note. */
  thinking?: string;
  /**
   * Several calls are made in parallel. `tool` may be a short name: `refund`, `bash`. A bigint is written exactly.
   * In an array of replies, a call of `agent` may have the `replies` of its subagent.
   */
  calls?: { tool: string; input: object; id?: string; replies?: Reply[] }[];
  /** The wait before the response starts. */
  delayMs?: number;
  /** The wait before each delta. */
  chunkDelayMs?: number;
  /** Defaults to an estimate from the sizes of request and reply. */
  usage?: Partial<Usage>;
  stopReason?: string;
  /** Such as `{ type: "refusal", category: "cyber", explanation: null }`. */
  stopDetails?: object;
  /** Answers with an HTTP error in place of a message. */
  error?: { status: number; message?: string; type?: string; headers?: Record<string, string> };
  /** Sends the content, then drops the connection before the message ends. */
  cut?: boolean;
  /** Ends the stream with an error event, inside its last block. */
  streamError?: { type: string; message?: string };
}

export type Reply = string | DetailedReply;

/** One content block: whole, and as a stream opens and fills it. */
export interface Part {
  whole: Block;
  start: Block;
  deltas: object[];
  /** Whether the script did not ask for it. It takes no time and no tokens. */
  free?: boolean;
}

export interface Answer {
  id: string;
  model: string;
  parts: Part[];
  stopReason: string;
  usage: Usage;
  stopDetails: object | null;
  /** The thinking that was dropped from the request. Undefined without the beta that reports it. */
  transformations: object[] | undefined;
}

export function compose(reply: DetailedReply, request: ModelRequest, signer: Signer): Answer {
  const thinks = (request.body.thinking?.type ?? "disabled") !== "disabled";
  const said = [
    ...(reply.text === undefined ? [] : [textPart([reply.text].flat())]),
    ...(reply.calls ?? []).map(({ tool, input, id }) => callPart(fullName(tool, request.tools), input, id)),
  ];
  const parts = reply.thinking === undefined ? [] : [thinkingPart(reply.thinking, signer)];
  for (const part of said) {
    if (thinks && parts.at(-1)?.whole.type !== "thinking") parts.push(freeThinking(signer));
    parts.push(part);
    signer.add(part.whole);
  }
  const dropped = signer.mismatches.map((path) => ({
    type: "thinking_dropped",
    path,
    reason: "prefix_binding_mismatch",
  }));
  return {
    id: randomId("msg"),
    model: request.model,
    parts,
    stopReason: reply.stopReason ?? (reply.calls?.length ? "tool_use" : "end_turn"),
    stopDetails: reply.stopDetails ?? null,
    transformations: hasBeta(request, BINDING_BETA) ? dropped : undefined,
    usage: {
      input_tokens: inputTokens(request),
      output_tokens: estimate(parts.filter(({ free }) => !free).map((part) => part.deltas)),
      ...(thinks && reply.thinking === undefined && { output_tokens_details: { thinking_tokens: 0 } }),
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 0,
      ...reply.usage,
    },
  };
}

export function inputTokens({ body }: ModelRequest): number {
  const messages = body.messages.map(({ content, ...rest }) => ({
    ...rest,
    content: typeof content === "string" ? content : content.filter(({ thinking }) => thinking !== ""),
  }));
  return estimate([body.system, body.tools, messages]);
}

export function randomId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}

function estimate(value: unknown): number {
  return Math.ceil(JSON.stringify(value).length / 4);
}

function thinkingPart(thinking: string, signer: Signer): Part {
  const signature = signer.sign(thinking);
  return {
    whole: { type: "thinking", thinking, signature },
    start: { type: "thinking", thinking: "", signature: "" },
    deltas: [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ],
  };
}

/** It starts out signed, so that no client is told that the model is thinking. */
function freeThinking(signer: Signer): Part {
  const part = thinkingPart("", signer);
  return { ...part, start: part.whole, free: true };
}

function textPart(chunks: string[]): Part {
  return {
    whole: { type: "text", text: chunks.join("") },
    start: { type: "text", text: "" },
    deltas: chunks.map((text) => ({ type: "text_delta", text })),
  };
}

function callPart(name: string, input: object, id: string = randomId("toolu")): Part {
  const partial_json = stringify(input) ?? "{}";
  return {
    whole: { type: "tool_use", id, name, input: JSON.parse(partial_json) },
    start: { type: "tool_use", id, name, input: {} },
    deltas: [{ type: "input_json_delta", partial_json }],
  };
}
