// Google's and Microsoft's own packages look for the host's credentials, and would reach a tenant's URLs past the address
// guard. All that is needed of them is one form, posted to a token endpoint.
import { type Dispatcher, request } from "undici";
import { secret } from "../../config/credentials.ts";
import { AddressRefused } from "../../net/guard.ts";
import { Unsent, withoutSecrets } from "../failure.ts";
import { type Authorize, keyIn, type Origin } from "./provider.ts";
import { type Expiring, renewed, supplied } from "./renewed.ts";

const MAX_ANSWER_CHARS = 65_536;

const readToken = (given: unknown): string | undefined => secret("a token").safeParse(given).data;

/** The request that an OAuth 2.0 token endpoint gives an access token for. */
export interface Grant {
  url: string;
  form: Record<string, string>;
  secrets: string[];
}

/** Signs requests with an access token, from the config's function or from a token endpoint. */
export function bearerOf<Account extends object>(
  origin: Origin,
  credentials: Account | (() => unknown),
  grantFor: (account: Account) => Grant | Promise<Grant>,
): Authorize {
  const token = renewed<string>(origin, async (signal) =>
    typeof credentials === "function"
      ? { value: await supplied(origin, credentials, { what: "an access token, as a string", read: readToken }) }
      : exchange(origin, await grantFor(credentials), signal),
  );
  return async (_request, signal) => {
    const { value, forget } = await token(signal);
    return { ...keyIn("authorization", value), forget };
  };
}

async function exchange(
  { dispatcher, nameOf }: Origin,
  { url, form, secrets }: Grant,
  signal: AbortSignal,
): Promise<Expiring<string>> {
  const asked = Date.now();
  const fail = (what: string, status?: number): never => {
    const reason = withoutSecrets(what, secrets).slice(0, 500).toWellFormed();
    throw new Unsent({
      status,
      message: `No access token came from ${new URL(url).host}: ${reason} Check ${nameOf("credentials")}.`,
    });
  };
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const [status, answer] = await request(url, {
    method: "POST",
    headers,
    body: String(new URLSearchParams(form)),
    signal,
    dispatcher,
  })
    .then(readAnswer)
    .catch((error: NodeJS.ErrnoException) =>
      error instanceof AddressRefused ? fail(error.message, 403) : fail(`${error.message || error.code}.`),
    );
  const value = readToken(answer.access_token);
  if (status === 200 && value)
    return { value, expiresAt: Number(answer.expires_in) > 0 ? asked + 1000 * Number(answer.expires_in) : undefined };
  const reason = [answer.error, answer.error_description].filter((part) => typeof part === "string").join(": ");
  return fail(`it answered ${status}${reason && ` (${reason})`}.`, status === 429 || status >= 500 ? undefined : 401);
}

async function readAnswer({ statusCode, body }: Dispatcher.ResponseData): Promise<[number, Record<string, unknown>]> {
  let text = "";
  for await (const chunk of body) {
    text += chunk;
    if (text.length > MAX_ANSWER_CHARS) break;
  }
  try {
    return [statusCode, { ...JSON.parse(text) }];
  } catch {
    return [statusCode, {}];
  }
}
