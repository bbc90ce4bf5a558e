import { types } from "node:util";
import type { ToolCall } from "../config/define.ts";
import type { Bearer } from "./tool.ts";

/** How far down an error's causes are searched, since they can form a loop. */
const MAX_CAUSES = 8;

class NotConnected extends Error {
  readonly url: string;

  constructor(url: string) {
    super(`The user has not connected ${new URL(url).origin}.`);
    this.url = url;
  }
}

/** The URL that a tool stopped at, if what it threw is `call.credential`'s error or has that as a cause. */
export function missingIn(thrown: unknown, depth = 0): string | undefined {
  if (!types.isNativeError(thrown)) return undefined;
  if (thrown instanceof NotConnected) return thrown.url;
  return depth < MAX_CAUSES ? missingIn(thrown.cause, depth + 1) : undefined;
}

/** Gives one call its caller's tokens, and remembers which. */
export class CallCredentials {
  readonly given = new Set<string>();
  readonly #bearer: Bearer;
  #renewed = false;

  constructor(bearer: Bearer) {
    this.#bearer = bearer;
  }

  /** A refused token is renewed once. A server that refuses the next one too has another reason. */
  readonly bearer: Bearer = async (url, refused) => {
    const renews = refused !== undefined && !this.#renewed;
    this.#renewed ||= renews;
    const token = await this.#bearer(url, renews ? refused : undefined);
    if (token) this.given.add(token);
    return token;
  };

  readonly credential: ToolCall["credential"] = async (given) => {
    const url = String(given);
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      throw new Error('call.credential takes an http or https URL, such as "https://api.github.com".');
    const token = await this.bearer(url);
    if (!token) throw new NotConnected(url);
    return token;
  };
}
