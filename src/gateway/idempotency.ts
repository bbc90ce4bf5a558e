import { sql } from "kysely";
import { type Cipher, tokenCipher, tryOpen } from "../db/cipher.ts";
import type { Queries, Tx } from "../db/database.ts";
import { json } from "../db/json.ts";
import { Refusal } from "../db/refusal.ts";
import type { Caller } from "./context.ts";

const EXPIRY = sql<Date>`now() - interval '24 hours'`;
const OPERATOR = { tenant: "", user: "" };

export interface Attempt {
  caller: Caller;
  key: string;
  /** Tells one request from another. */
  fingerprint: string;
}

export interface Outcome {
  response: unknown;
  /** The id of what the response is about. */
  subject: string | null;
  /** The user that it names, for an erasure to find even if it is sealed. */
  about_user: string | null;
}

export function checkIdempotencyKey(key: string): void {
  if (/^[ -~]{1,255}$/.test(key)) return;
  throw new Refusal("invalid", "Idempotency-Key must be 1 to 255 printable ASCII characters. A UUID works well.");
}

/**
 * Does `work` unless this attempt was made before, and gives the first response. The key commits or rolls back with
 * the work, and a concurrent duplicate waits on its row.
 */
export async function once(tx: Tx, attempt: Attempt, work: () => Promise<Outcome>): Promise<unknown> {
  const [identity, { fingerprint }] = [identityOf(attempt), attempt];
  const claimed = await tx
    .insertInto("idempotency_keys")
    .values({ ...identity, fingerprint })
    .onConflict((conflict) =>
      conflict
        .columns(["tenant_id", "user_id", "key"])
        .doUpdateSet({ fingerprint, created_at: sql`now()` })
        .where("idempotency_keys.created_at", "<", EXPIRY),
    )
    .returning("key")
    .executeTakeFirst();
  if (claimed) {
    const { response, ...about } = await work();
    await tx
      .updateTable("idempotency_keys")
      .set({ response: json(response), ...about })
      .where((row) => row.and(identity))
      .execute();
    return response;
  }
  return firstResponse(tx, attempt);
}

function identityOf({ caller, key }: Attempt): { tenant_id: string; user_id: string; key: string } {
  const { tenant, user } = caller === "operator" ? OPERATOR : caller;
  return { tenant_id: tenant, user_id: user, key };
}

/** Undefined if the attempt has not been made. */
export async function firstResponse(queries: Queries, attempt: Attempt): Promise<unknown> {
  const first = await queries
    .selectFrom("idempotency_keys")
    .selectAll()
    .where((row) => row.and(identityOf(attempt)))
    .where("created_at", ">=", EXPIRY)
    .executeTakeFirst();
  if (!first) return undefined;
  if (first.fingerprint !== attempt.fingerprint) {
    throw new Refusal(
      "conflict",
      "This Idempotency-Key was used for a different request. Use a new key for each request.",
    );
  }
  if (first.response === null) throw responseGone();
  return first.response;
}

/** A response that holds a secret is kept only in encrypted form. The key is the operator's, which no rotation changes. */
const responseCipher = (operatorKey: string): Cipher => tokenCipher(operatorKey, "idempotent responses");

export const sealResponse = (response: unknown, operatorKey: string): string =>
  responseCipher(operatorKey).seal("", JSON.stringify(response));

/** Refuses if the operator key has changed since. */
export function openResponse(sealed: unknown, operatorKey: string): unknown {
  const text = tryOpen(responseCipher(operatorKey), "", String(sealed));
  if (text === undefined) throw responseGone();
  return JSON.parse(text);
}

function responseGone(): Refusal {
  return new Refusal(
    "conflict",
    "The request with this Idempotency-Key was carried out, but its response is no longer kept. Use a new key to do it again.",
  );
}

/** Erases the responses about something deleted. Their keys stay, so that a late retry does not bring it back. */
export async function eraseResponses(tx: Tx, subject: string): Promise<void> {
  await tx.updateTable("idempotency_keys").set({ response: null }).where("subject", "=", subject).execute();
}

export async function forgetTenant(tx: Tx, id: string): Promise<void> {
  await tx
    .deleteFrom("idempotency_keys")
    .where((row) => row.or([row("tenant_id", "=", id), row.and({ tenant_id: OPERATOR.tenant, subject: id })]))
    .execute();
}

export async function forgetExpired(queries: Queries): Promise<void> {
  await queries.deleteFrom("idempotency_keys").where("created_at", "<", EXPIRY).execute();
}
