import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Exit } from "./exit.ts";
import { progressLine } from "./progress.ts";
import { tell } from "./terminal.ts";

export const DEFAULT_URL = "http://127.0.0.1:7400";
export const DEV_DATA = "./.tenantry/dev";
const PAGE = 100;

export type Query = Record<string, string | number | string[] | undefined>;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** A server keeps a file in `lock` for as long as it runs. */
const devIsRunning = (): boolean => existsSync(`${DEV_DATA}/lock`) && readdirSync(`${DEV_DATA}/lock`).length > 0;

/** The server that TENANTRY_URL names, as whoever TENANTRY_KEY stands for. */
export class Api {
  readonly #url = (process.env.TENANTRY_URL?.trim() || DEFAULT_URL).replace(/\/+$/, "");
  readonly #key: string;
  /** Where the key was found, if nobody named it. */
  readonly #keyFile: string | undefined;

  /** The operator's work uses the operator's key if that is at hand, so that TENANTRY_KEY can stay a user's. */
  constructor(as: "user" | "operator" = "user") {
    if (!/^https?:\/\//i.test(this.#url) || !URL.canParse(this.#url))
      throw new Exit("usage", `TENANTRY_URL is not a URL. Give one like ${DEFAULT_URL}.`);
    // A key that nobody named is sent only to this machine.
    const kept = `${devIsRunning() ? DEV_DATA : ".tenantry"}/operator-key`;
    const local = ["127.0.0.1", "localhost", "[::1]"].includes(new URL(this.#url).hostname) && existsSync(kept);
    const operator =
      as === "operator" && (process.env.TENANTRY_OPERATOR_KEY?.trim() || (local && readFileSync(kept, "utf8").trim()));
    this.#key = operator || (process.env.TENANTRY_KEY?.trim() ?? "");
    this.#keyFile = operator && !process.env.TENANTRY_OPERATOR_KEY?.trim() ? kept : undefined;
    if (!this.#key)
      throw new Exit(
        "refused",
        `TENANTRY_KEY is not set. ${as === "operator" ? "Set it to the operator's key." : "Make a key with: tenantry keys create TENANT USER"}`,
      );
    if (!/^[!-~]+$/.test(this.#key))
      throw new Exit("refused", "The key holds a space or a character that is not ASCII. Paste it again, alone.");
  }

  /** `path` is relative to `/v1/`. */
  async send(path: string, init: RequestInit = {}): Promise<Response> {
    const answer = await fetch(`${this.#url}/v1/${path}`, {
      ...init,
      headers: { authorization: `Bearer ${this.#key}`, ...init.headers },
    }).catch((error: Error) => {
      throw new Exit(
        "unreachable",
        `${this.#url} cannot be reached: ${((error.cause ?? error) as Error).message}. Start the server, or set TENANTRY_URL.`,
      );
    });
    if (answer.ok) return answer;
    const seconds = answer.status === 429 ? Number(answer.headers.get("retry-after")) : 0;
    if (seconds > 0) {
      tell(`The tenant is over its rate limit. Going on in ${seconds} seconds…`);
      return sleep(seconds * 1000).then(() => this.send(path, init));
    }
    if (answer.status === 401 && this.#keyFile)
      throw new ApiError(
        401,
        `${this.#url} does not know the key in ${this.#keyFile}. Set TENANTRY_OPERATOR_KEY to that server's operator's key, or check TENANTRY_URL.`,
      );
    const body = (await answer.json().catch(() => undefined)) as { error?: { message?: string } } | undefined;
    throw new ApiError(
      answer.status,
      body?.error?.message ?? `${this.#url} answered ${answer.status}. Check TENANTRY_URL.`,
    );
  }

  async get<Answer>(path: string, query: Query = {}): Promise<Answer> {
    const pairs = Object.entries(query).flatMap(([name, value]) =>
      [value ?? []].flat().map((one): [string, string] => [name, String(one)]),
    );
    return (await this.send(`${path}?${new URLSearchParams(pairs)}`)).json() as Promise<Answer>;
  }

  async post<Answer>(path: string, body: object = {}): Promise<Answer> {
    return (
      await this.send(path, { method: "POST", body: body instanceof FormData ? body : JSON.stringify(body) })
    ).json() as Promise<Answer>;
  }

  async delete(path: string): Promise<unknown> {
    return (await this.send(path, { method: "DELETE" })).json();
  }

  /** A list's pages, one after another, for up to `most` items. */
  async *pages<Item>(path: string, query: Query = {}, most: number = Number.POSITIVE_INFINITY): AsyncGenerator<Item[]> {
    for (let page: string | null | undefined, left = most; page !== null && left > 0; ) {
      const limit = Math.min(Number(query.limit ?? PAGE), left);
      const answer: { data: Item[]; next_page: string | null } = await this.get(path, { ...query, page, limit });
      [page, left] = [answer.next_page, left - answer.data.length];
      yield answer.data;
    }
  }

  async list<Item>(path: string, query?: Query, most?: number): Promise<Item[]> {
    const [items, line] = [[] as Item[], progressLine()];
    for await (const page of this.pages<Item>(path, query, most)) {
      if (items.length > 0) line.show(`Fetched ${items.length + page.length}…`);
      items.push(...page);
    }
    line.clear();
    return items;
  }
}

/** Joins the parts of a path, so that an id stays one part whatever is in it. */
export const pathOf = (...parts: string[]): string =>
  parts.map((part) => encodeURIComponent(part.trim()).replace(/^\.{0,2}$/, "-")).join("/");
