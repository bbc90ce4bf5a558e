// A response that holds a secret is kept for retries only in encrypted form, under a key that is not in the database.
import { hkdfSync } from "node:crypto";
import { CompactEncrypt, compactDecrypt } from "jose";
import { responseGone } from "./idempotency.ts";

function sealingKey(operatorKey: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", operatorKey, "", "tenantry idempotent responses", 32));
}

export function seal(value: unknown, operatorKey: string): Promise<string> {
  return new CompactEncrypt(Buffer.from(JSON.stringify(value)))
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .encrypt(sealingKey(operatorKey));
}

/** Refuses if the operator key has changed since. */
export async function unseal(sealed: unknown, operatorKey: string): Promise<unknown> {
  const { plaintext } = await compactDecrypt(String(sealed), sealingKey(operatorKey)).catch(() => {
    throw responseGone();
  });
  return JSON.parse(Buffer.from(plaintext).toString());
}
