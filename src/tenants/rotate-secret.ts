// Moves all that is stored to a new secret. Each step can be repeated, so a run that was cut off is finished by the next.
import { setTimeout as sleep } from "node:timers/promises";
import { sql, type Updateable } from "kysely";
import { auditLog } from "../audit/audit.ts";
import { resealLog } from "../audit/reseal.ts";
import type { Database } from "../db/database.ts";
import { notify } from "../db/notices.ts";
import { ROTATION_TOPIC, whoLacks } from "../db/rotation/follow.ts";
import {
  type GivenSecrets,
  InstalledSecrets,
  readInstallation,
  sealInstalled,
} from "../db/rotation/installed-secrets.ts";
import { reencrypt } from "../db/rotation/reencrypt.ts";
import { deriveKey, KEPT_PURPOSES, markOf, type Secrets, secretCheck } from "../db/secret.ts";
import type { AuditTables } from "../db/tables/audit.ts";

/** Every write of something signed or encrypted shares it: see migration 025. */
const MARKS_LOCK = 7400_0025;
const ROTATED = "secret.rotated";

export interface Rotating extends GivenSecrets {
  /** How long running processes get to answer, and then to take up the new secret. */
  waitMs: number;
  progress(text: string): void;
}

export interface Rotated {
  /** False if the database was wholly on that secret already. */
  rotated: boolean;
  encrypted: number;
  audit_records: number;
  unreadable: string[];
  unsound_records: number;
}

export async function rotateSecret(db: Database, options: Rotating): Promise<Rotated> {
  const secrets = await InstalledSecrets.open(db.queries, options);
  const done: Rotated = { rotated: false, encrypted: 0, audit_records: 0, unreadable: [], unsound_records: 0 };
  if ((await readInstallation(db.queries)).previous_secret) await finish(db, secrets, options, done);
  if (secrets.current === options.secret) return done;
  await begin(db, secrets, options);
  await finish(db, secrets, options, done);
  return done;
}

/** From here on processes write with the new secret, and none starts without it. */
async function begin(db: Database, secrets: Secrets, { secret, waitMs }: Rotating): Promise<void> {
  const lacking = await whoLacks(db, secret, waitMs);
  if (lacking.length > 0)
    throw new Error(
      `Nothing was changed, because these processes lack the new secret: ${lacking.join(", ")}. ` +
        "Restart them with the same TENANTRY_SECRET and TENANTRY_PREVIOUS_SECRET as this command, and run it again.",
    );
  const kept = KEPT_PURPOSES.map((purpose) => [purpose, deriveKey(secrets, purpose).toString("base64")]);
  const { retired, secret_check } = await readInstallation(db.queries);
  await change(db, secrets, {
    secret_check: secretCheck(secret),
    retired: [...retired, secret_check],
    marks: [secrets.mark, markOf(secret)],
    kept_keys: sealInstalled(secret, "kept_keys", JSON.stringify(Object.fromEntries(kept))),
    previous_secret: sealInstalled(secret, "previous_secret", secrets.current),
  });
}

async function finish(db: Database, secrets: Secrets, { waitMs, progress }: Rotating, done: Rotated): Promise<void> {
  progress("Encrypting what is stored.");
  await sleep(waitMs);
  // Once before the old secret is refused too, since a fork copies what its session has.
  const first = await reencrypt(db.queries, secrets);
  await change(db, secrets, { marks: [secrets.mark] });
  const { rows, unreadable } = await reencrypt(db.queries, secrets);
  const log = await resealLog(db, secrets, ({ records }) => progress(`Signed ${records} audit records.`));
  await recordRotation(db, secrets);
  await change(db, secrets, { previous_secret: null });
  done.rotated = true;
  done.encrypted += first.rows + rows;
  done.audit_records += log.records;
  done.unreadable = unreadable;
  done.unsound_records = log.unsound;
}

async function change(db: Database, secrets: Secrets, to: Updateable<AuditTables["installation"]>): Promise<void> {
  await db.transaction(async (tx) => {
    await sql`select pg_advisory_xact_lock(${sql.lit(MARKS_LOCK)})`.execute(tx);
    await tx
      .updateTable("installation")
      .set(to)
      .where("secret_check", "=", secretCheck(secrets.current))
      .returning("secret_check")
      .executeTakeFirstOrThrow(() => new Error("Another rotation is running. Let it end, and run this again."));
    await notify(tx, ROTATION_TOPIC);
  });
  await secrets.refresh();
}

/** Once in each tenant's log. */
async function recordRotation(db: Database, secrets: Secrets): Promise<void> {
  const details = { actor_type: "operator", rotation: (await readInstallation(db.queries)).retired.length };
  for (const { position } of await db.queries.selectFrom("tenants").select("position").execute()) {
    await db.transaction(async (tx) => {
      const tenant = tx.selectFrom("tenants").select("id").where("position", "=", position).forNoKeyUpdate();
      const found = await tenant.executeTakeFirst();
      const recorded = await tx
        .selectFrom("audit_records")
        .select("position")
        .where((row) => row.and({ chain: position, action: ROTATED, body: JSON.stringify(details) }))
        .executeTakeFirst();
      if (found && !recorded)
        await auditLog(secrets)(tx, { tenant: found.id, action: ROTATED, actor: "operator", details });
    });
  }
}
