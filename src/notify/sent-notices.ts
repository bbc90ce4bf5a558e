// Who has been told. It keeps a retry from telling anyone twice, and is what a flood is counted from.
import { createHash } from "node:crypto";
import { type RawBuilder, sql, type UpdateQueryBuilder, type UpdateResult } from "kysely";
import type { Database, Queries, Tx } from "../db/database.ts";
import { EXPIRY_SECONDS, queueDelivery } from "../db/delivery-queue.ts";
import { json } from "../db/json.ts";
import type { Tables } from "../db/tables/index.ts";
import type { MessagePlace } from "../db/tables/notices.ts";
import { queueOf } from "./announce.ts";
import type { MessageChannel } from "./channels.ts";

/** One recipient's notices of one tenant. A flood in another tenant is no concern of theirs. */
export interface Mailbox {
  channel: string;
  tenant_id: string;
  recipient: string;
}

export interface DigestJob {
  type: "digest";
  tenant: string;
  recipient: string;
  /** In epoch milliseconds. It lists the approvals that are held until just then. */
  due: number;
}

export const inMailbox = ({ channel, tenant_id, recipient }: Mailbox): RawBuilder<boolean> =>
  sql`(sent_notices.tenant_id = ${tenant_id} and channel = ${channel} and recipient = ${recipient})`;

export async function lockMailbox(tx: Tx, mailbox: Mailbox): Promise<void> {
  const key = `${mailbox.channel} ${mailbox.tenant_id} ${mailbox.recipient}`;
  await sql`select pg_advisory_xact_lock(hashtextextended(${key}, 0))`.execute(tx);
}

const rowOf = (
  queries: Queries,
  mailbox: Mailbox,
  approvalId: string,
): UpdateQueryBuilder<Tables, "sent_notices", "sent_notices", UpdateResult> =>
  queries.updateTable("sent_notices").where(inMailbox(mailbox)).where("approval_id", "=", approvalId);

interface Claim {
  approval_id: string;
  notice_id: string;
}

const WAITS = sql<boolean>`exists (select from approvals where id = approval_id and status = 'pending')`;

/** Whether this notice is to be sent to the mailbox now. If it has had too many, the approval is held for its next digest. */
export function claim(db: Database, { digest }: MessageChannel, mailbox: Mailbox, ids: Claim): Promise<boolean> {
  return db.transaction(async (tx) => {
    await lockMailbox(tx, mailbox);
    const rows = tx.selectFrom("sent_notices").where(inMailbox(mailbox));
    const known = await rows.select("state").where("approval_id", "=", ids.approval_id).executeTakeFirst();
    if (known) return known.state === "due" && reclaim(tx, mailbox, ids);

    const every = sql`${digest.every}::float8 * interval '1 ms'`;
    // What is still due counts however old it is, or the end of an outage would be a flood.
    const counts = sql`state = 'sent' and at > clock_timestamp() - ${every} or state = 'due' and ${WAITS}`;
    const { recent, coming, next } = await rows
      .select(sql<number>`count(*) filter (where ${counts})`.as("recent"))
      .select(sql<Date | null>`min(at) filter (where state = 'held' and at > clock_timestamp())`.as("coming"))
      .select(sql<Date>`clock_timestamp() + ${every}`.as("next"))
      .executeTakeFirstOrThrow();
    const held = coming !== null || recent >= digest.after;
    const state = held ? { state: "held" as const, at: coming ?? next } : { state: "due" as const };
    await tx
      .insertInto("sent_notices")
      .values({ ...mailbox, ...ids, ...state })
      .execute();
    if (held) await queueDigest(tx, db, mailbox, coming ?? next);
    return !held;
  });
}

/** Another notice keeps its claim only while it may be sending. */
async function reclaim(tx: Tx, mailbox: Mailbox, { approval_id, notice_id }: Claim): Promise<boolean> {
  const taken = await rowOf(tx, mailbox, approval_id)
    .set({ notice_id, at: sql`clock_timestamp()` })
    .where(
      sql<boolean>`(coalesce(notice_id, ${notice_id}) = ${notice_id} or at < now() - ${EXPIRY_SECONDS}::int * interval '1 s')`,
    )
    .returning("state")
    .executeTakeFirst();
  return taken !== undefined;
}

export async function giveUpClaim(queries: Queries, mailbox: Mailbox, approvalId: string): Promise<void> {
  await rowOf(queries, mailbox, approvalId).set({ notice_id: null }).execute();
}

/** Each held approval asks for the job, in case a restore has lost it. Its id makes them one. */
function queueDigest(tx: Tx, { boss }: Database, mailbox: Mailbox, due: Date): Promise<void> {
  const data: DigestJob = {
    type: "digest",
    tenant: mailbox.tenant_id,
    recipient: mailbox.recipient,
    due: due.getTime(),
  };
  const id = createHash("sha256").update(JSON.stringify(data)).digest("hex").slice(0, 32);
  return queueDelivery({ tx, boss }, queueOf({ name: mailbox.channel }), {
    id,
    owner: data.tenant,
    data,
    startAfter: due,
  });
}

export async function markSent(
  queries: Queries,
  mailbox: Mailbox,
  approvalId: string,
  message?: MessagePlace,
): Promise<void> {
  await rowOf(queries, mailbox, approvalId)
    .set({ state: "sent", message: message && json(message), at: sql`clock_timestamp()` })
    .execute();
}

/** Each time that a channel has told someone of an approval, or set out to. */
export function toldOf(
  queries: Queries,
  channel: string,
  approval_id: string,
): Promise<{ tenant_id: string; message: MessagePlace | null }[]> {
  return queries
    .selectFrom("sent_notices")
    .select(["tenant_id", "message"])
    .where((row) => row.and({ channel, approval_id }))
    .execute();
}

/** Two days outlast both the longest `digest.every` and the retries of the notice of an approval's end. */
export async function forgetClosed(queries: Queries): Promise<void> {
  await sql`delete from sent_notices where at < now() - interval '2 days' and not exists (
    select from approvals where id = approval_id and coalesce(closed_at > now() - interval '2 days', true))`.execute(
    queries,
  );
}
