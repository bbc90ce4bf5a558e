import type { ToolCall } from "../config/define.ts";
import type { Bearer } from "./tool.ts";

/** Gives one call its caller's tokens, and remembers what it was given and what it lacked. */
export class CallCredentials {
  readonly given = new Set<string>();
  missing: string | undefined;
  readonly #bearer: Bearer;

  constructor(bearer: Bearer) {
    this.#bearer = bearer;
  }

  readonly bearer: Bearer = async (url, refused) => {
    const token = await this.#bearer(url, refused);
    if (token) this.given.add(token);
    return token;
  };

  readonly credential: ToolCall["credential"] = async (given) => {
    const url = String(given);
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      throw new Error('call.credential takes an http or https URL, such as "https://api.github.com".');
    const token = await this.bearer(url);
    if (token) return token;
    this.missing = url;
    throw new Error(`The user has not connected ${new URL(url).origin}.`);
  };
}
