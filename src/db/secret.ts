import { hkdfSync } from "node:crypto";
import type { Queries } from "./database.ts";

export type ServerSecret = string;

/** Each use of the server's secret gets a key of its own. A purpose is part of the stored format: never rename one. */
export function deriveKey(
  secret: string,
  purpose:
    | "check"
    | "audit"
    | "cipher"
    | "tools"
    | "users"
    | "revisions"
    | "allowances"
    | "recipients"
    | "placeholders"
    | `sign-in ${string}`,
): Buffer {
  return Buffer.from(hkdfSync("sha256", secret, "", `tenantry ${purpose}`, 32));
}

export const secretCheck = (secret: string): string => deriveKey(secret, "check").toString("hex");

/** Ties the database to the first secret it is used with. Under another, new audit records could never be verified. */
export async function checkSecret(queries: Queries, secret: string): Promise<void> {
  const secret_check = secretCheck(secret);
  await queries
    .insertInto("installation")
    .values({ secret_check })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const stored = await queries.selectFrom("installation").select("secret_check").executeTakeFirstOrThrow();
  if (stored.secret_check === secret_check) return;
  throw new Error(
    "TENANTRY_SECRET is not the one that this database was written with. Set it to that secret: " +
      'if the server made it, it is in the file "secret" in the data folder.',
  );
}

export const toolSecret = (secret: string): string => `whsec_${deriveKey(secret, "tools").toString("base64")}`;
