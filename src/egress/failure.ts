// What went wrong with a model request, in the provider's own words.
import type { IncomingHttpHeaders } from "node:http";

export interface Provider {
  url: string;
  key: string;
  /** Where the key came from, for the message when it is refused. */
  keyName: string;
}

export interface ProviderFailure {
  /** Undefined when no status was received. */
  status?: number;
  /** The provider's type of error, such as "overloaded_error". */
  type?: string;
  /** For clients. It holds no secret. */
  message: string;
  /** How long the provider asks to be left alone. */
  retryAfterMs?: number;
}

const MAX_REASON = 1000;
/** An error in mid-stream has only a type. */
const STATUSES: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

export const TOO_LARGE: ProviderFailure = {
  status: 413,
  type: "request_too_large",
  message: "The conversation is over the model provider's limit of 32 MB for a request.",
};

/** Some gateways quote the key that they refuse, whole or masked. */
export function withoutSecrets(text: string, { key }: Provider): string {
  return text.replaceAll(key, "[key]").replace(/\bsk-ant-[\w*.…-]*\w/g, "[key]");
}

/** Reads an error's body, which must be free of secrets. Without `answer`, it came in mid-stream. */
export function readFailure(
  text: string,
  { keyName }: Provider,
  answer?: { status: number; headers: IncomingHttpHeaders },
): ProviderFailure {
  const { type, reason } = readError(text);
  const status = answer?.status ?? STATUSES[type ?? ""] ?? 500;
  const what = `${answer ? `answered ${status}` : "failed mid-response"}${type ? ` (${type})` : ""}`;
  const remedy = status === 401 || (status === 403 && type !== "billing_error") ? ` Check ${keyName}.` : "";
  const message = `The model provider ${what}: ${reason.slice(0, MAX_REASON).toWellFormed()}${remedy}`;
  const retries = (status === 429 || status >= 500) && answer?.headers["x-should-retry"] !== "false";
  return { status, type, message, ...(answer && retries && { retryAfterMs: retryAfter(answer.headers) }) };
}

/** An empty balance is reported as an invalid request. */
export function isBilling({ status, type, message }: ProviderFailure): boolean {
  return status === 402 || type === "billing_error" || (status === 400 && /credit balance is too low/i.test(message));
}

/** Whether the provider turned down the request itself, so that it is no use to send the same again. */
export function isRefusal(failure: ProviderFailure): boolean {
  return (failure.status === 400 || failure.status === 413) && !isBilling(failure);
}

/** Whether a refusal may be about what Tenantry keeps in a conversation or adds to it. The CLI removes a refused file. */
export function blamesConversation(failure: ProviderFailure): boolean {
  const { message } = failure;
  if (failure === TOO_LARGE) return true;
  if (!isRefusal(failure) || /\b(pdf|image|document)s?\b/i.test(message)) return false;
  return /messages(\.\d|:)|tools\.\d|thinking|system|beta|tool_(use|result|addition|removal|definition)/.test(message);
}

function readError(text: string): { type: string | undefined; reason: string } {
  try {
    const { type, message } = JSON.parse(text).error;
    return { type: typeof type === "string" ? type.slice(0, 100) : undefined, reason: String(message ?? text) };
  } catch {
    return { type: undefined, reason: text };
  }
}

/** The standard header holds seconds or a date. */
function retryAfter({ "retry-after": after = "", "retry-after-ms": ms }: IncomingHttpHeaders): number {
  const seconds = Number(after);
  return Number(ms) || (Number.isNaN(seconds) ? Date.parse(after) - Date.now() : seconds * 1000) || 0;
}
