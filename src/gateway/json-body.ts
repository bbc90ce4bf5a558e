import { createHash } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { RouteConfig, z } from "@hono/zod-openapi";
import { Refusal } from "../db/refusal.ts";
import { isAdmin } from "../tenants/roles.ts";
import type { Http } from "./context.ts";
import { refuseRounding } from "./exact-numbers.ts";
import { refuseHostRounding, takenJson } from "./host/taken-body.ts";
import { parseJson } from "./parse-json.ts";
import { validate } from "./validate.ts";

export const MAX_BODY_BYTES = 4 * 1024 * 1024;

const arriving = new WeakMap<IncomingMessage, Promise<Buffer>>();

/** How a route takes its body, in whatever format. */
export interface BodyReader<Body> {
  doc: NonNullable<RouteConfig["request"]>["body"];
  /** Only for a form, which is read as it arrives: how much of it may be in memory at once. */
  formBytes?: number;
  /** For JSON that may be larger than `MAX_BODY_BYTES`. */
  maxBytes?: number;
  /** `digest` is the same for a retry of the same request. */
  read(http: Http): Promise<{ body: Body; digest: string }>;
  /** Lets go of what `read` stored, unless the change has used it. */
  cleanUp?(http: Http, body: Body): Promise<void>;
}

/**
 * `adminOnly` names what only an admin may send. It sees the body before the schema does. No body counts as `{}`.
 * `isExact` picks the bodies in which no number may be rounded.
 */
export function jsonBody<Schema extends z.ZodType>(
  schema: Schema,
  adminOnly: (body: unknown) => string[] = () => [],
  isExact: (body: z.output<Schema>) => boolean = () => false,
  { maxBytes, parse } = { maxBytes: MAX_BODY_BYTES, parse: parseJson },
): BodyReader<z.output<Schema>> {
  return {
    doc: { required: !schema.safeParse({}).success, content: { "application/json": { schema } } },
    maxBytes,
    async read(http) {
      const bytes = await bytesOf(http);
      arriving.delete(http.env.incoming);
      const value = bytes.length === 0 ? {} : parse(bytes);
      const { caller } = http.var;
      // A back end that acts for a user holds an admin's key.
      const [reserved] = caller === "operator" || isAdmin(caller) || caller.via !== undefined ? [] : adminOnly(value);
      if (reserved) {
        throw new Refusal(
          "forbidden",
          `Only an admin may send ${reserved}. Remove it, or use a key with the role admin.`,
        );
      }
      const body = validate(schema, value, "field");
      if (isExact(body)) {
        refuseRounding(bytes);
        refuseHostRounding(http.env.incoming);
      }
      return { body, digest: createHash("sha256").update(JSON.stringify(body)).digest("hex") };
    },
  };
}

/** For a body in which no number may be rounded. */
export const exactJsonBody = <Schema extends z.ZodType>(schema: Schema): BodyReader<z.output<Schema>> =>
  jsonBody(schema, undefined, () => true);

/** Waits for the whole of a JSON body. What is wrong with it is told only by `read`. */
export async function bodyArrives(http: Http, maxBytes: number): Promise<void> {
  await bytesOf(http, maxBytes).catch(() => {});
}

/** The body as it was sent. */
export function bytesOf({ env: { incoming } }: Http, maxBytes: number = MAX_BODY_BYTES): Promise<Buffer> {
  const bytes = arriving.get(incoming) ?? readBytes(incoming, maxBytes);
  arriving.set(incoming, bytes);
  return bytes;
}

async function readBytes(incoming: IncomingMessage, maxBytes: number): Promise<Buffer> {
  const taken = takenJson(incoming);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // The socket must outlive a refusal, or the client would see a reset in place of the message.
    for await (const chunk of taken ? [taken] : incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBytes) break;
      chunks.push(chunk);
    }
  } catch {
    throw new Refusal("invalid", "The connection closed before the whole body arrived. Send the request again.");
  }
  if (size <= maxBytes) return Buffer.concat(chunks);
  const limit = maxBytes < 2 ** 20 ? `${maxBytes / 1024} KiB` : `${maxBytes / 2 ** 20} MiB`;
  throw new Refusal("too_large", `The body is too large: the limit is ${limit}. Send less at once.`);
}
