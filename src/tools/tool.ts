import type { Allowance } from "../config/allowance-names.ts";
import type { Condition, Effect, ToolCall } from "../config/define.ts";
import type { CheckedApproval } from "../config/policy.ts";
import type { ObjectSchema, Parsed } from "../config/tool-input.ts";

/** The most text that one result carries to the model, counting the notice that it was cut. */
export const MAX_RESULT_CHARS = 100_000;

/** The longest description that a tool can have. */
export const MAX_DESCRIPTION_CHARS = 100_000;

export const NO_VALUE = "The tool finished and returned no value.";
export const MAY_HAVE_ACTED = "It may still have had its effect: check before calling it again.";

/** For a client's tool, to go on after a wake is only to wait again: the client is not asked twice. */
export const CLIENT_EFFECT: Effect = "idempotent";

export interface ToolResult {
  content: ({ type: "text"; text: string } | { type: "image"; data: string; mimeType: string })[];
  isError: boolean;
  /** Set when the tool was given up on, so that whether it had its effect is unknown. */
  cutOff?: true;
  /** Set on an error that does not rule the effect out: the tool was interrupted, or an earlier attempt was cut off. */
  doubtful?: true;
  /** The URL that the tool stopped at, as its caller has no credential for it. */
  missing?: string;
}

/** The caller's token for a URL, if they have one. `refused` is a token that the server has just turned down. */
export type Bearer = (url: string, refused?: string) => Promise<string | undefined>;

/** The one form of every tool that runs in the worker. Call it through `runTool`. */
export interface Tool {
  /** "app" for a config tool that the server runs. */
  server: string;
  name: string;
  description: string;
  /** As its owner wrote it. The model gets `showSchema` of it. */
  inputSchema: ObjectSchema;
  effect: Effect;
  timeoutMs: number;
  /** Where its calls go, if that is over HTTP. */
  url?: string | undefined;
  /** The URLs that its caller must have connected. */
  credentials?: readonly string[] | undefined;
  available?: Condition | undefined;
  approval?: CheckedApproval[] | undefined;
  allowances?: Allowance[] | undefined;
  /** Changes with the description, the schema, the effect or the source of `run`, but not with code that `run` calls. */
  fingerprint: string;
  parse(input: unknown): Promise<Parsed>;
  /** Takes the value that `parse` gave. May throw, and may never settle. */
  run(value: unknown, call: ToolCall, bearer: Bearer): Promise<ToolResult>;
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

/** Shorter ones would match ordinary words. */
const MIN_TOKEN_CHARS = 8;

/** A service or a tool may quote the token that it was given, and the agent must never hold one. */
export function hideTokens(text: string, tokens: Iterable<string>): string {
  const long = [...tokens].filter(({ length }) => length >= MIN_TOKEN_CHARS);
  return long.reduce((left, token) => left.replaceAll(token, "[token]"), text);
}

export function withoutTokens(result: ToolResult, tokens: Iterable<string>): ToolResult {
  return {
    ...result,
    content: result.content.map((block) =>
      block.type === "text" ? { ...block, text: hideTokens(block.text, tokens) } : block,
    ),
  };
}
