// An erasure is a row that says which step is next. Gateways and workers both take steps, so a crash only delays it.
import { sql } from "kysely";
import type { AuditEntry } from "../../audit/audit.ts";
import type { Tx } from "../../db/database.ts";
import { newId } from "../../db/ids.ts";
import { notify } from "../../db/notices.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { ERASURES_TOPIC } from "../erasures.ts";
import { type Person, subjectOf } from "../person.ts";
import { revokeAccess } from "./belongings.ts";
import type { ErasureDeps, Progress, Step } from "./step.ts";
import { FIRST_STEP, STEPS } from "./steps.ts";

/** The batches that this process is taking, by erasure. Its gateway and its worker would each rewrite the embedded database. */
const underWay = new Map<string, Promise<State>>();

type State = "finished" | "waiting" | "unfinished";

/** From this commit on the user has no key, and the rest is sure to follow. Gives the erasure's id, or that of one under way. */
export async function beginErasure(tx: Tx, deps: ErasureDeps, person: Person, entry: AuditEntry): Promise<string> {
  const { tenant, user } = person;
  await keepTenant(tx, tenant);
  const [id, subject] = [newId("erased"), subjectOf(deps.secret, person)];
  const erasure = await tx
    .insertInto("erasures")
    .values({ id, tenant_id: tenant, subject, sealed_user: deps.cipher.seal(tenant, user), step: FIRST_STEP })
    .onConflict((conflict) => conflict.column("subject").where("finished_at", "is", null).doUpdateSet({ subject }))
    .returning("id")
    .executeTakeFirstOrThrow();
  if (erasure.id !== id) return erasure.id;

  await revokeAccess(tx, person);
  // An admin who erases themself loses their name in this record as in any other.
  await deps.audit(tx, { ...entry, details: { ...entry.details, erasure_id: id, subject } });
  await notify(tx, ERASURES_TOPIC);
  await notify(tx, DELETIONS_TOPIC, tenant);
  return id;
}

/** Takes an erasure's steps until it is finished, it must wait for a worker, or `ms` have passed. */
export async function advanceErasure(deps: ErasureDeps, id: string, ms: number): Promise<State> {
  for (const deadline = Date.now() + ms; ; ) {
    const batch = underWay.get(id) ?? takeBatch(deps, id).finally(() => underWay.delete(id));
    underWay.set(id, batch);
    const state = await batch;
    if (state !== "unfinished" || Date.now() > deadline) return state;
  }
}

async function takeBatch(deps: ErasureDeps, id: string): Promise<State> {
  const { db, cipher } = deps;
  const seen = await db.queries.selectFrom("erasures").selectAll().where("id", "=", id).executeTakeFirst();
  if (!seen?.step) return "finished";
  const step = STEPS.find(({ name }) => name === seen.step);
  if (!step)
    throw new Error(`A newer Tenantry has taken the erasure ${id} to the step "${seen.step}". Upgrade this one.`);
  await step.prepare?.(deps, seen);

  return db.transaction(async (tx) => {
    const erasure = await tx
      .selectFrom("erasures")
      .selectAll()
      .select(sql<number>`(extract(epoch from clock_timestamp() - step_at) * 1000)::float8`.as("elapsedMs"))
      .where((row) => row.and({ id, step: step.name }))
      .forUpdate()
      .executeTakeFirst();
    if (!erasure) return "unfinished";
    const { tenant_id: tenant, sealed_user, elapsedMs } = erasure;
    const user = sealed_user === null ? id : cipher.open(tenant, sealed_user);
    const progress = await step.run({ ...deps, tx, erasure, tenant, user, alias: id, elapsedMs });
    await record(tx, id, step, progress);
    return progress === "wait" ? "waiting" : "unfinished";
  });
}

async function record(tx: Tx, id: string, step: Step, progress: Progress): Promise<void> {
  if (progress === "more" || progress === "wait") return;
  const next = progress === "start over" ? FIRST_STEP : (STEPS[STEPS.indexOf(step) + 1]?.name ?? null);
  const now = sql<Date>`clock_timestamp()`;
  const change =
    typeof progress === "number"
      ? { reached: progress }
      : { step: next, step_at: now, reached: 0, finished_at: next ? null : now };
  await tx.updateTable("erasures").set(change).where("id", "=", id).execute();
}
