import { parse, stringify } from "lossless-json";
import type { Step, StepBlock } from "../db/tables/calls.ts";
import { readInput } from "./call-input.ts";

/** An event of the Messages API's stream. Only what is needed to put a response together is named. */
export interface StreamEvent {
  type: string;
  index?: number;
  message?: Step;
  content_block?: StepBlock;
  delta?: { type?: string; partial_json?: string; [field: string]: unknown };
  usage?: Record<string, unknown>;
  error?: { type?: string; message?: string };
}

/** Puts a streamed response back together. */
export class StepReader {
  /** Undefined until the stream starts, and partial until it is `complete`. */
  step: Step | undefined;
  complete = false;
  /** How much output has arrived since the provider last counted it. */
  uncountedBytes = 0;
  readonly #inputs = new Map<StepBlock, string>();

  add(event: StreamEvent): void {
    if (event.type === "message_start" && event.message) this.step = { ...event.message, content: [] };
    const { step } = this;
    if (!step) return;
    const block = step.content[event.index ?? -1];
    const { type: kind, ...delta } = event.delta ?? {};

    if (event.type === "content_block_start" && event.content_block) step.content.push({ ...event.content_block });
    else if (event.type === "content_block_delta" && block) this.#extend(block, kind, delta);
    else if (event.type === "message_delta") {
      if (event.usage?.output_tokens) this.uncountedBytes = 0;
      const counted = Object.entries(event.usage ?? {}).filter(([, value]) => value !== null);
      Object.assign(step, delta, { usage: { ...step.usage, ...Object.fromEntries(counted) } });
    } else if (event.type === "message_stop") {
      for (const [call, input] of this.#inputs) readInput(step, call, input);
      this.complete = true;
    }
  }

  #extend(block: StepBlock, kind: string | undefined, delta: Record<string, unknown>): void {
    const output = delta.text ?? delta.thinking ?? delta.partial_json;
    if (typeof output === "string") this.uncountedBytes += Buffer.byteLength(output);
    if (kind === "input_json_delta") this.#inputs.set(block, `${this.#inputs.get(block) ?? ""}${delta.partial_json}`);
    else if (kind === "citations_delta") block.citations = [...((block.citations as unknown[]) ?? []), delta.citation];
    else if (kind === "signature_delta") block.signature = delta.signature as string;
    else {
      for (const field of ["text", "thinking"]) {
        if (typeof delta[field] === "string") block[field] = `${block[field] ?? ""}${delta[field]}`;
      }
    }
  }
}

/** Reads a response that was not streamed. */
export function readWholeStep(text: string): Step {
  const step: Step = JSON.parse(text);
  const { content = [] } = parse(text, null, { onDuplicateKey: ({ newValue }) => newValue }) as Partial<Step>;
  for (const [index, { input }] of content.entries())
    if (input) readInput(step, step.content[index] as StepBlock, stringify(input) as string);
  return step;
}

/** The stream that would have carried `step`. */
export function streamOf(step: Step): StreamEvent[] {
  return [
    { type: "message_start", message: { ...step, content: [], stop_reason: null } },
    ...step.content.flatMap((block, index) => {
      const [content_block, ...deltas] = split(block);
      return [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ];
    }),
    { type: "message_delta", delta: { stop_reason: step.stop_reason, stop_sequence: null }, usage: step.usage },
    { type: "message_stop" },
  ];
}

function split(block: StepBlock): [StepBlock, ...NonNullable<StreamEvent["delta"]>[]] {
  switch (block.type) {
    case "text":
      return [
        { ...block, text: "" },
        { type: "text_delta", text: block.text },
      ];
    case "thinking":
      return [
        { ...block, thinking: "", signature: "" },
        { type: "thinking_delta", thinking: block.thinking },
        { type: "signature_delta", signature: block.signature },
      ];
    case "tool_use":
      return [
        { ...block, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(block.input) },
      ];
    default:
      return [block];
  }
}
