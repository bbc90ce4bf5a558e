import type { CallResult, Deferral } from "../../db/tables/calls.ts";
import type { ToolResult } from "../../tools/tool.ts";
import { followUpNote } from "./delegations.ts";
import type { Call } from "./ledger.ts";

export function refused(text: string): CallResult {
  return { content: [{ type: "text", text }], isError: true };
}

export const NOT_RUN = refused("This call did not run: its turn was stopped first.");

export const OUTCOME_UNKNOWN = refused(
  "The outcome of this call is unknown: it started, but was cut off before its result was recorded. " +
    "It may have had its effect, so check before you call it again.",
);

/** What the model has in place of the result of a call in the background. It stays, whatever becomes of the call. */
export function toldMeanwhile({ told }: Deferral): CallResult {
  return { content: [{ type: "text", text: told }], isError: false };
}

export function textOf({ content }: CallResult): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

export function fromToolResult({ content, isError }: ToolResult): CallResult {
  return {
    isError,
    content: content.map((block) =>
      block.type === "text"
        ? block
        : { type: "image", source: { type: "base64", media_type: block.mimeType, data: block.data } },
    ),
  };
}

/** Left to itself, the model believes that a call ran as it asked. */
export function editNote({ input, original_input }: Call): string | undefined {
  return original_input ? `An approver edited this call. Its input became: ${JSON.stringify(input)}` : undefined;
}

/** A finished call's result as the model gets it. */
export function toldResult(call: Call & { result: CallResult }): CallResult {
  const text = editNote(call) ?? (call.state === "succeeded" ? followUpNote(call) : undefined);
  return text ? { ...call.result, content: [...call.result.content, { type: "text", text }] } : call.result;
}
