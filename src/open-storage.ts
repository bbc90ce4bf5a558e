import { type Audit, auditLog } from "./audit/audit.ts";
import type { Environment } from "./config/environment.ts";
import { givenSecrets, keptSecret } from "./config/server-secrets.ts";
import { type Blobs, openBlobs } from "./db/blobs/blobs.ts";
import { type Cipher, secretCipher } from "./db/cipher.ts";
import type { Database } from "./db/database.ts";
import { openDatabase } from "./db/open-database.ts";
import { followRotation } from "./db/rotation/follow.ts";
import { InstalledSecrets } from "./db/rotation/installed-secrets.ts";
import { createHoldQueue } from "./sessions/dispatch/hold-jobs.ts";

/** The stored data, and the keys that open it. None of it depends on the config. */
export interface Storage {
  db: Database;
  blobs: Blobs;
  audit: Audit;
  cipher: Cipher;
  secret: InstalledSecrets;
  operatorKey: string;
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
    const secret = await InstalledSecrets.open(db.queries, await givenSecrets(env, dataFolder));
    const stopFollowing = followRotation(db, secret, report);
    // A rotation may have moved on before this process listened.
    await secret.refresh();
    const close = (): Promise<void> => {
      stopFollowing();
      return db.close();
    };
    return {
      db: { ...db, close },
      blobs: openBlobs(db.queries, { embedded: db.embedded, dataFolder, s3: env.s3 }),
      audit: auditLog(secret),
      cipher: secretCipher(secret),
      secret,
      operatorKey,
    };
  } catch (error) {
    await db.close();
    throw error;
  }
}
