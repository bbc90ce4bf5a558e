import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import type { z } from "@hono/zod-openapi";
import busboy from "busboy";
import { Refusal } from "../db/refusal.ts";
import type { Http } from "./context.ts";
import { takenBytes } from "./host/taken-body.ts";
import { watchCharset } from "./part-charset.ts";
import { quote, validate } from "./validate.ts";

/** Parts that are skipped still cost time to parse. */
const MAX_OTHER_PARTS = 100;

export interface Part {
  filename: string;
  mimeType: string;
  charset: string | undefined;
  content: AsyncIterable<Uint8Array>;
}

export interface Form<Fields extends z.ZodType, Taken> {
  /** The name that files come under, with or without "[]". */
  name: string;
  limits: { files: number; bytes: number };
  fields: Fields;
  /** Reads one file to its end. */
  take(part: Part): Promise<Taken>;
}

/** Reads a multipart body as it arrives, one file at a time. */
export async function readForm<Fields extends z.ZodType, Taken>(
  http: Http,
  { name, limits, fields, take }: Form<Fields, Taken>,
): Promise<{ files: [Taken, ...Taken[]]; fields: z.output<Fields> }> {
  const { incoming } = http.env;
  const taken = takenBytes(incoming);
  const source = taken ? Readable.from([taken]) : incoming;
  const tooLarge = new Refusal(
    "too_large",
    `The limit is ${limits.files} file${limits.files > 1 ? "s" : ""} and ${limits.bytes / 2 ** 20} MiB. Send less.`,
  );
  const mostParts = limits.files + MAX_OTHER_PARTS;
  const [files, given] = [[] as Taken[], new Map<string, string>()];
  let bytes = 0;
  async function* counted(stream: Readable): AsyncGenerator<Uint8Array> {
    for await (const data of stream) {
      bytes += data.length;
      if (bytes > limits.bytes) throw tooLarge;
      yield data;
    }
  }

  let taking: Promise<unknown> = Promise.resolve();
  let fault: unknown;
  try {
    const form = busboy({
      headers: incoming.headers,
      defParamCharset: "utf8",
      preservePath: true,
      limits: { files: limits.files, fields: 10, fieldSize: 4096, parts: mostParts + 1 },
    });
    const declaredCharset = watchCharset(form);
    const stop = (error: unknown): void => {
      fault ??= error;
      form.destroy(error as Error);
    };
    form.on("field", (key, value) => given.set(key, value)).on("filesLimit", () => stop(tooLarge));
    form.on("partsLimit", () => stop(new Refusal("invalid", `The form has more than ${mostParts} parts. Send fewer.`)));
    form.on("file", (key, stream, { filename = "", mimeType }) => {
      const charset = declaredCharset();
      stream.on("error", () => {});
      taking = taking
        .then(async () => {
          if (key.replace(/\[\]$/, "") !== name)
            throw new Refusal("invalid", `The field ${quote(key)} is not supported. Send files as "${name}".`);
          // Browsers and fetch write these three characters of a name as escapes.
          files.push(
            await take({
              filename: filename.replace(/%(22|0D|0A)/g, decodeURIComponent),
              mimeType,
              charset,
              content: counted(stream),
            }),
          );
        })
        .catch((error: unknown) => (stream.errored && stream.errored === form.errored ? undefined : stop(error)));
    });
    // Unlike an "error" listener, this also hears of a client that left while its sign-in was checked.
    finished(source).catch((error: Error) => form.destroy(error));
    // Piping alone leaves the socket open after a refusal, so that the client gets the message.
    await finished(source.pipe(form));
  } catch (error) {
    fault ??= new Refusal(
      "invalid",
      `The body is not a multipart form (${(error as Error).message}). Send multipart/form-data.`,
    );
  }
  await taking;
  if (fault) throw fault;
  if (files.length === 0) throw new Refusal("invalid", `The form has no file. Send one as "${name}".`);
  return { files: files as [Taken], fields: validate(fields, Object.fromEntries(given), "field") };
}

export function formDoc(schema: z.ZodType): { required: true; content: Record<string, { schema: z.ZodType }> } {
  return { required: true, content: { "multipart/form-data": { schema } } };
}
