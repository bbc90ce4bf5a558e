// Puts secrets in place of their placeholders, in a request.
import type { IncomingHttpHeaders } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { bytesOf, ESCAPES, NotRelayed, type Secret } from "./secret.ts";

/** A body up to this long is read whole, and sent with its new length. */
export const MAX_WHOLE_BYTES = 2 ** 20;
const TEXT = /^text\/|json|xml|form-data|form-urlencoded/i;

/** Is awaited before a secret leaves, and can stop it by throwing. */
export type Use = (secret: Secret) => Promise<void>;

export interface Request {
  headers: IncomingHttpHeaders;
  body: AsyncIterable<Buffer>;
}

export async function inject({ headers, body }: Request, secrets: readonly Secret[], use: Use): Promise<Request> {
  const inHeaders = secrets.filter(({ header }) => header);
  const filled: IncomingHttpHeaders = {};
  for (const [name, value] of Object.entries(headers))
    filled[name] = name === "host" || typeof value !== "string" ? value : await fillHeader(value, inHeaders, use);

  const inBody = secrets.filter((secret) => secret.body);
  const { "content-length": length, "content-type": type = "", "content-encoding": packed } = headers;
  if (inBody.length === 0 || packed) return { headers: filled, body };
  if (length === undefined) return { headers: filled, body: fillBody(body, type, inBody, use) };
  if (Number(length) <= MAX_WHOLE_BYTES) {
    const whole = await buffer(fillBody(body, type, inBody, use));
    return { headers: { ...filled, "content-length": String(whole.length) }, body: Readable.from([whole]) };
  }
  // Stores of files take no upload of unknown length.
  if (!TEXT.test(type)) return { headers: filled, body };
  const { "content-length": _, ...others } = filled;
  return { headers: { ...others, "transfer-encoding": "chunked" }, body: fillBody(body, type, inBody, use) };
}

async function fillHeader(value: string, secrets: readonly Secret[], use: Use): Promise<string> {
  const [, scheme, encoded] = /^(basic +)([\w+/-]+=*)$/i.exec(value) ?? [];
  const login = Buffer.from(encoded ?? "", "base64").toString("latin1");
  const filled = await fill(login, secrets, ESCAPES.plain, use);
  if (filled !== login) return scheme + Buffer.from(filled, "latin1").toString("base64");
  const unfit = secrets.find((secret) => value.includes(secret.placeholder) && /[^\t -~]/.test(secret.value));
  if (unfit)
    throw new NotRelayed(400, `${unfit.name} has a line break or other than ASCII in it, so it cannot go in a header.`);
  return fill(value, secrets, ESCAPES.plain, use);
}

async function* fillBody(
  chunks: AsyncIterable<Buffer>,
  type: string,
  secrets: readonly Secret[],
  use: Use,
): AsyncGenerator<Buffer> {
  let held = "";
  let write: Write | undefined;
  for await (const chunk of chunks) {
    const text = held + chunk.toString("latin1");
    write ??= escapeFor(type, text);
    const end = text.length - Math.max(...secrets.map(({ placeholder }) => begunLength(text, placeholder)));
    held = text.slice(end);
    if (end > 0) yield Buffer.from(await fill(text.slice(0, end), secrets, write, use), "latin1");
  }
  if (held) yield Buffer.from(held, "latin1");
}

type Write = (value: string) => string;

function escapeFor(type: string, start: string): Write {
  const [media = ""] = type.toLowerCase().split(";");
  // `curl -d` calls whatever it is given a form.
  if (media.includes("form-urlencoded")) return /^[[{]/.test(start) ? ESCAPES.json : ESCAPES.form;
  if (media.includes("json")) return ESCAPES.json;
  return media.includes("xml") ? ESCAPES.xml : ESCAPES.plain;
}

/** How much of a placeholder the text ends in, short of all of it. */
function begunLength(text: string, placeholder: string): number {
  let length = placeholder.length - 1;
  while (length > 0 && !text.endsWith(placeholder.slice(0, length))) length--;
  return length;
}

/** In one pass, so that no value is searched for placeholders. Those are letters, digits and underscores. */
async function fill(text: string, secrets: readonly Secret[], write: Write, use: Use): Promise<string> {
  const found = secrets.filter(({ placeholder }) => text.includes(placeholder));
  if (found.length === 0) return text;
  for (const secret of found) await use(secret);
  const values = new Map(found.map(({ placeholder, value }) => [placeholder, bytesOf(write(value))]));
  return text.replace(
    new RegExp([...values.keys()].join("|"), "g"),
    (placeholder) => values.get(placeholder) as string,
  );
}
