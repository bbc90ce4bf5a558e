import { type Audit, auditLog } from "./audit/audit.ts";
import type { Environment } from "./config/environment.ts";
import { keptSecret } from "./config/server-secrets.ts";
import { type Blobs, openBlobs } from "./db/blobs/blobs.ts";
import { type Cipher, secretCipher } from "./db/cipher.ts";
import type { Database } from "./db/database.ts";
import { openDatabase } from "./db/open-database.ts";
import { checkSecret, toolSecret } from "./db/secret.ts";
import { createHoldQueue } from "./sessions/dispatch/hold-jobs.ts";

/** The stored data, and the keys that open it. None of it depends on the config. */
export interface Storage {
  db: Database;
  blobs: Blobs;
  audit: Audit;
  cipher: Cipher;
  secret: string;
  operatorKey: string;
  /** What signs the requests of HTTP tools. */
  toolSecret: string;
}

/** The caller closes `db`. */
export async function openStorage(
  env: Environment,
  dataFolder: string,
  report: (error: Error) => void,
): Promise<Storage> {
  const db = await openDatabase({ url: env.databaseUrl, directUrl: env.databaseDirectUrl, dataFolder, report });
  try {
    await createHoldQueue(db.boss);
    const operatorKey = env.operatorKey ?? (await keptSecret(dataFolder, "operator-key"));
    const secret = env.secret ?? (await keptSecret(dataFolder, "secret"));
    await checkSecret(db.queries, secret);
    return {
      db,
      blobs: openBlobs(db.queries, { embedded: db.embedded, dataFolder, s3: env.s3 }),
      audit: auditLog(secret),
      cipher: secretCipher(secret),
      secret,
      operatorKey,
      toolSecret: toolSecret(secret),
    };
  } catch (error) {
    await db.close();
    throw error;
  }
}
