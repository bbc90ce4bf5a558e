// An error of Anthropic, AWS, Google or Azure, read as the status that the Messages API would have given it.
import type { IncomingHttpHeaders } from "node:http";

/** An error in mid-stream has only a type. */
const STATUSES: Record<string, number> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  overloaded_error: 529,
};

/** By a cloud's own name, in lower case. These win over the status that they come with. */
const CLOUD_STATUSES: Record<string, number> = {
  validationexception: 400,
  accessdeniedexception: 403,
  expiredtokenexception: 403,
  throttlingexception: 429,
  servicequotaexceededexception: 429,
  modelerrorexception: 500,
  modelstreamerrorexception: 500,
  modeltimeoutexception: 500,
  serviceunavailableexception: 529,
  resource_exhausted: 429,
  unavailable: 529,
};

const own = (table: Record<string, number>, key = ""): number | undefined =>
  Object.hasOwn(table, key) ? table[key] : undefined;

/** Without `answer`, it came in mid-stream. */
export function readError(
  text: string,
  answer?: { status: number; headers: IncomingHttpHeaders },
): { status: number; type: string | undefined; reason: string } {
  const { type: named, status: google, code, message, Message } = fieldsOf(text);
  const aws = answer?.headers["x-amzn-errortype"]?.toString().split(":")[0];
  const type = [named, aws, google, code].find((name) => typeof name === "string");
  const reason = String(message ?? Message ?? text);
  const status = own(CLOUD_STATUSES, type?.toLowerCase()) ?? answer?.status ?? own(STATUSES, type) ?? 500;
  return { status: status === 400 && /payload size exceeds/i.test(reason) ? 413 : status, type, reason };
}

/** AWS and Azure's gateway put them at the top, and Google puts a stream's in an array. */
function fieldsOf(text: string): Record<string, unknown> {
  try {
    const [body] = [JSON.parse(text)].flat();
    return { ...(body.error instanceof Object ? body.error : body) };
  } catch {
    return {};
  }
}

/** The CLI reads an error's type and words, to tell whether it should wait, compact or take out a file. */
export function errorBody(status: number, message: string): string {
  const type = Object.keys(STATUSES).find((name) => STATUSES[name] === status) ?? "api_error";
  return JSON.stringify({ type: "error", error: { type, message } });
}
