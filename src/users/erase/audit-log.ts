import type { AuditRecord } from "../../audit/chain.ts";
import { isAuthentic } from "../../audit/read.ts";
import { lockStubs, type Stub, writeStubs } from "../../audit/stubs.ts";
import { hasField } from "../../db/json.ts";
import { getTenant } from "../../tenants/tenants.ts";
import { APPROVERS_WORDS, factsOf, findMentions, type Mention } from "../audit-records.ts";
import { subjectOf } from "../person.ts";
import { erasedSessions } from "./sessions.ts";
import type { Batch, Progress } from "./step.ts";

export const STARTED = "user.erasure_started";
const ERASED = "user.erased";

/** The log goes on saying what was done, and when. It no longer says by whom, or with what. */
export async function stubRecords(batch: Batch): Promise<Progress> {
  const { tx, secret, user, alias, erasure } = batch;
  const { chain } = await startOf(batch);
  // A record can be about two users, and each stub is made from the record as it stands.
  await lockStubs(tx, batch.tenant);
  const search = { chain, user, alias, sessions: erasedSessions(batch) };
  const { mentions, next } = await findMentions(tx, search, erasure.reached);
  const stubs = mentions.map((mention) => stubOf(mention, batch));
  await writeStubs(tx, secret, chain, stubs);
  return next ?? "done";
}

function stubOf({ record, fields, owns, acted }: Mention, { user, alias }: Batch): Stub {
  const kept = owns ? factsOf(fields) : { ...fields };
  if (acted) for (const name of APPROVERS_WORDS) delete kept[name];
  for (const name of ["user", "via"]) if (kept[name] === user) kept[name] = alias;
  if (Array.isArray(kept.approved_by) && Array.isArray(kept.met)) {
    const renamed = (users: string[]): string[] => users.map((id) => (id === user ? alias : id));
    kept.approved_by = renamed(kept.approved_by);
    kept.met = kept.met.map(({ rule, by = [] }) => ({ rule, by: renamed(by) }));
  }
  return { record, actor: acted ? alias : record.actor, body: JSON.stringify({ ...kept, erased: alias }) };
}

/** Closes the erasure in the log, in the name of whoever asked for it. If they erased themself, that is the alias by now. */
export async function recordErased(batch: Batch): Promise<void> {
  const { actor, body } = await startOf(batch);
  const { erased: _, ...details } = JSON.parse(body);
  await batch.audit(batch.tx, { tenant: batch.tenant, action: ERASED, actor, details });
}

/** Whoever can write to the database could add an erasure's row, or reopen one. Only the log says that stubs may be signed. */
async function startOf(batch: Batch): Promise<AuditRecord> {
  const { tx, secret, tenant, alias } = batch;
  const { position: chain } = await getTenant(tx, tenant);
  const [start, end] = await tx
    .selectFrom("audit_records")
    .selectAll()
    .where("chain", "=", chain)
    .where("action", "in", [STARTED, ERASED])
    .where(hasField("body", ["erasure_id"], alias))
    .where(hasField("body", ["subject"], subjectOf(secret, batch)))
    .execute();
  if (start?.action === STARTED && !end && (await isAuthentic(tx, secret, start))) return start;
  throw new Error(
    `The erasure ${alias} is not open in the audit log, so the database was tampered with. Verify the log, and delete that row of erasures.`,
  );
}
