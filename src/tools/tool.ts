import type { CheckedApproval } from "../config/check.ts";
import type { Condition, Effect, ToolCall } from "../config/define.ts";
import type { ObjectSchema, Parsed } from "../config/tool-input.ts";

/** The most text that one result carries to the model, counting the notice that it was cut. */
export const MAX_RESULT_CHARS = 100_000;

/** The longest description that a tool can have. */
export const MAX_DESCRIPTION_CHARS = 100_000;

export const NO_VALUE = "The tool finished and returned no value.";
export const MAY_HAVE_ACTED = "It may still have had its effect: check before calling it again.";

export interface ToolResult {
  content: ({ type: "text"; text: string } | { type: "image"; data: string; mimeType: string })[];
  isError: boolean;
  /** Set when the tool was given up on, so that whether it had its effect is unknown. */
  cutOff?: true;
}

/** The one form of every tool that runs in the worker. Call it through `runTool`. */
export interface Tool {
  /** "app" for a config tool. */
  server: string;
  name: string;
  description: string;
  /** As its owner wrote it. The model gets `showSchema` of it. */
  inputSchema: ObjectSchema;
  effect: Effect;
  timeoutMs: number;
  available?: Condition | undefined;
  approval?: CheckedApproval | undefined;
  /** Changes with the description, the schema, the effect or the source of `run`, but not with code that `run` calls. */
  fingerprint: string;
  parse(input: unknown): Promise<Parsed>;
  /** Takes the value that `parse` gave. May throw, and may never settle. */
  run(value: unknown, call: ToolCall): Promise<ToolResult>;
}

export function textResult(text: string): ToolResult {
  return { content: [{ type: "text", text }], isError: false };
}

export function errorResult(text: string): ToolResult {
  return { content: [{ type: "text", text }], isError: true };
}

/** For a call that was sent and then lost sight of. */
export function unknownResult(text: string): ToolResult {
  return { ...errorResult(`${text} ${MAY_HAVE_ACTED}`), cutOff: true };
}

/** For a tool whose schema comes from outside. Its owner checks the input: a pattern in it could stall this process. */
export const acceptAny = async (value: unknown): Promise<Parsed> => ({ ok: true, value });
