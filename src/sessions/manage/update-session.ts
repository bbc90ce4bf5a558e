import { isDeepStrictEqual } from "node:util";
import type { PgBoss } from "pg-boss";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { notify } from "../../db/notices.ts";
import { Refusal } from "../../db/refusal.ts";
import { CREDENTIALS_TOPIC } from "../../tenants/credentials.ts";
import { NANOS_PER_CENT } from "../../tenants/prices.ts";
import { getRecord, refuseIfArchived } from "../../tenants/records.ts";
import { appendEvents } from "../log/append-events.ts";
import type { Session } from "../session.ts";
import { budgetOf } from "../spend/usage-totals.ts";
import { apply } from "../state/apply.ts";
import { type MetadataPatch, patchMetadata } from "./metadata.ts";

export interface SessionPatch {
  title?: string | null | undefined;
  metadata?: MetadataPatch;
  /** In cents. */
  budget?: number | null | undefined;
  vault_ids?: string[] | undefined;
}

/** Changes a locked session, and logs `session.updated` if anything differs. */
export async function updateSession(tx: Tx, boss: PgBoss, session: Session, patch: SessionPatch): Promise<void> {
  if (session.archived_at) {
    throw new Refusal("conflict", `Session ${session.id} is archived and cannot be changed. Create a new session.`);
  }
  const { title = session.title, budget = session.budget_cents, vault_ids = session.vault_ids } = patch;
  const newBudget = budget !== session.budget_cents;
  if (newBudget && budget !== null && budget * NANOS_PER_CENT <= session.cost_nanos) {
    throw new Refusal(
      "invalid",
      "budget.max_list_cost must be greater than the session's consumed list cost. Give at least a cent more than usage.list_cost.",
    );
  }
  const metadata = patchMetadata(session.metadata, patch.metadata);
  const newTitle = title !== session.title;
  const newMetadata = !isDeepStrictEqual(metadata, session.metadata);
  for (const vault of patch.vault_ids ?? []) refuseIfArchived(await getRecord(tx, session.tenant_id, "vault", vault));
  const newVaults = !isDeepStrictEqual(vault_ids, session.vault_ids);
  if (!newTitle && !newMetadata && !newBudget && !newVaults) return;

  await tx
    .updateTable("sessions")
    .set({ title: title === null ? null : json(title), metadata: json(metadata), budget_cents: budget, vault_ids })
    .where("id", "=", session.id)
    .execute();
  const changes = {
    ...(newTitle && { title }),
    ...(newMetadata && Object.keys(metadata).length > 0 && { metadata }),
    ...(newBudget && { budget: budgetOf(budget) }),
    ...(newVaults && { vault_ids }),
  };
  await appendEvents(tx, session.id, [{ body: { type: "session.updated", ...changes } }]);
  // A call may be waiting for a credential that one of them holds.
  if (newVaults) await notify(tx, CREDENTIALS_TOPIC);
  if (newBudget && session.capped) await apply(tx, boss, session, { type: "answer" });
}
