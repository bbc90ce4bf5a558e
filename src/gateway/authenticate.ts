import { timingSafeEqual } from "node:crypto";
import type { Queries } from "../db/database.ts";
import { Refusal } from "../db/refusal.ts";
import { findKeyOwner, hashKey } from "../tenants/api-keys.ts";
import type { Caller, Http } from "./context.ts";

/** Establishes who is calling, or refuses. */
export async function authenticate(http: Http, queries: Queries, operatorKey: string): Promise<Caller> {
  const key = presentedKey(http);
  const isOperator = timingSafeEqual(Buffer.from(hashKey(key)), Buffer.from(hashKey(operatorKey)));
  const caller = isOperator ? "operator" : await findKeyOwner(queries, key);
  if (!caller) {
    throw new Refusal("unauthenticated", "This API key is unknown or was revoked. Ask your admin for a new one.");
  }
  // Ignored, this header would leave a back end acting with its own rights while it believes it has a user's.
  if (http.req.header("tenantry-user") !== undefined) {
    throw new Refusal("invalid", "The tenantry-user header is not supported. Send a key of that user.");
  }
  return caller;
}

function presentedKey(http: Http): string {
  const bearer = /^bearer +(.+)$/i.exec(http.req.header("authorization") ?? "")?.[1];
  const apiKey = http.req.header("x-api-key");
  if (bearer && apiKey && bearer !== apiKey) {
    throw new Refusal("unauthenticated", "Authorization and x-api-key hold different keys. Send only one.");
  }
  const key = bearer ?? apiKey;
  if (key) return key;
  throw new Refusal(
    "unauthenticated",
    'No API key was sent. Send one as "Authorization: Bearer KEY" or "x-api-key: KEY".',
  );
}
