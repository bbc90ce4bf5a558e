import { randomBytes } from "node:crypto";
import type { Block, ModelRequest, Usage } from "./request.ts";
import { fullName } from "./tool-names.ts";

export interface DetailedReply {
  /** An array gives the exact deltas of the stream. */
  text?: string | string[];
  thinking?: string;
  /** Several calls are made in parallel. `tool` may be a short name: `refund`, `bash`. */
  calls?: { tool: string; input: object; id?: string }[];
  /** The wait before the response starts. */
  delayMs?: number;
  /** The wait before each delta. */
  chunkDelayMs?: number;
  /** Defaults to an estimate from the sizes of request and reply. */
  usage?: Partial<Usage>;
  stopReason?: string;
  /** Answers with an HTTP error in place of a message. */
  error?: { status: number; message?: string; type?: string; headers?: Record<string, string> };
  /** Sends the content, then drops the connection before the message ends. */
  cut?: boolean;
}

export type Reply = string | DetailedReply;

/** One content block: whole, and as a stream opens and fills it. */
export interface Part {
  whole: Block;
  start: Block;
  deltas: object[];
}

export interface Answer {
  id: string;
  model: string;
  parts: Part[];
  stopReason: string;
  usage: Usage;
}

export function compose(reply: DetailedReply, request: ModelRequest): Answer {
  const parts = [
    ...(reply.thinking === undefined ? [] : [thinkingPart(reply.thinking)]),
    ...(reply.text === undefined ? [] : [textPart([reply.text].flat())]),
    ...(reply.calls ?? []).map(({ tool, input, id }) => callPart(fullName(tool, request.tools), input, id)),
  ];
  return {
    id: randomId("msg"),
    model: request.model,
    parts,
    stopReason: reply.stopReason ?? (reply.calls?.length ? "tool_use" : "end_turn"),
    usage: {
      input_tokens: inputTokens(request),
      output_tokens: estimate(parts.map((part) => part.deltas)),
      cache_creation_input_tokens: 0,
      cache_read_input_tokens: 0,
      ...reply.usage,
    },
  };
}

export function inputTokens({ body }: ModelRequest): number {
  return estimate([body.system, body.tools, body.messages]);
}

export function randomId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}

function estimate(value: unknown): number {
  return Math.ceil(JSON.stringify(value).length / 4);
}

function thinkingPart(thinking: string): Part {
  const signature = "c2NyaXB0ZWQ=";
  return {
    whole: { type: "thinking", thinking, signature },
    start: { type: "thinking", thinking: "", signature: "" },
    deltas: [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ],
  };
}

function textPart(chunks: string[]): Part {
  return {
    whole: { type: "text", text: chunks.join("") },
    start: { type: "text", text: "" },
    deltas: chunks.map((text) => ({ type: "text_delta", text })),
  };
}

function callPart(name: string, input: object, id: string = randomId("toolu")): Part {
  return {
    whole: { type: "tool_use", id, name, input: { ...input } },
    start: { type: "tool_use", id, name, input: {} },
    deltas: [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
  };
}
