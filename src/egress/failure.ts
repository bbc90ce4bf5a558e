// What went wrong with a model request, in the provider's own words.
import type { IncomingHttpHeaders } from "node:http";
import { readError } from "./providers/error-shapes.ts";
import type { Provider } from "./providers/provider.ts";

export interface ProviderFailure {
  /** Undefined when no status was received. */
  status?: number;
  /** The provider's type of error, such as "overloaded_error". */
  type?: string;
  /** For clients. It holds no secret. */
  message: string;
  /** How long the provider asks to be left alone. */
  retryAfterMs?: number;
  /** For the operator alone. */
  detail?: string;
  /** Set if the request was not sent, being over the provider's limit. */
  oversized?: true;
}

/** Thrown where a request could not be signed. Without a `status`, it is worth another try. */
export class Unsent extends Error {
  readonly failure: ProviderFailure;

  constructor(failure: ProviderFailure) {
    super(failure.message);
    this.failure = failure;
  }
}

const MAX_REASON = 1000;

export const tooLarge = (megabytes: number): ProviderFailure => ({
  status: 413,
  type: "request_too_large",
  message: `The conversation is over the model provider's limit of ${megabytes} MB for a request.`,
  oversized: true,
});

/** Some gateways quote the key that they refuse, whole or masked. AWS quotes what it expected to be signed. */
export function withoutSecrets(text: string, secrets: readonly string[]): string {
  return secrets
    .flatMap((secret) => [secret, encodeURIComponent(secret)])
    .reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text)
    .replace(/\bsk-ant-[\w*.…-]*\w/g, "[key]")
    .replace(/\s*The Canonical String for this request should have been.*/s, "");
}

/** Reads an error's body. Without `answer`, it came in mid-stream. `reason` is what the agent's process may be told. */
export function readFailure(
  text: string,
  { keyName, nameOf, dialect, dispatcher }: Provider,
  secrets: readonly string[],
  answer?: { status: number; headers: IncomingHttpHeaders },
): { failure: ProviderFailure; reason: string } {
  const { status, ...said } = readError(text, answer);
  const [type, words] = [
    said.type && withoutSecrets(said.type, secrets).slice(0, 100),
    withoutSecrets(said.reason, secrets),
  ];
  const what = `${answer ? `answered ${answer.status}` : "failed mid-response"}${type ? ` (${type})` : ""}`;
  const lost =
    dialect.name && (status === 404 || (status === 400 && /model (id|identifier)\b|inference profile/i.test(words)));
  const refused = status === 401 || (status === 403 && type !== "billing_error");
  const setting = refused
    ? keyName
    : status < 400
      ? nameOf("url")
      : lost && `${status === 404 ? `${nameOf("url")} and ` : ""}${nameOf("models")}`;
  // A cloud names the account, the role and the project in these. They are the operator's, unless the tenant gave the provider.
  const withheld = Boolean(dialect.name) && !dispatcher && (refused || status === 404);
  const reason = withheld ? "Its reason is in the server's log." : words;
  const message = `The model provider ${what}: ${reason.slice(0, MAX_REASON).toWellFormed()}${setting ? ` Check ${setting}.` : ""}`;
  const retries = (status === 429 || status >= 500) && answer?.headers["x-should-retry"] !== "false";
  return {
    failure: {
      status,
      type,
      message,
      ...(withheld && { detail: words.slice(0, MAX_REASON) }),
      ...(answer && retries && { retryAfterMs: retryAfter(answer.headers) }),
    },
    reason,
  };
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
  if (failure.oversized) return true;
  if (!isRefusal(failure) || /\b(pdf|image|document)s?\b/i.test(message)) return false;
  return /messages(\.\d|:)|tools\.\d|thinking|system|beta|tool_(use|result|addition|removal|definition)/.test(message);
}

/** The standard header holds seconds or a date. */
function retryAfter({ "retry-after": after = "", "retry-after-ms": ms }: IncomingHttpHeaders): number {
  const seconds = Number(after);
  return Number(ms) || (Number.isNaN(seconds) ? Date.parse(after) - Date.now() : seconds * 1000) || 0;
}
