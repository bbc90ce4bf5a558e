// A rule's view of earlier calls. It comes from the audit log, so deleting a session hides nothing.
import { type RawBuilder, sql } from "kysely";
import { chainOf } from "../audit/audit.ts";
import { describeIssue } from "../config/fields.ts";
import { historyFilter } from "../config/policy.ts";
import type { Outcome, PastCall } from "../config/policy-types.ts";
import type { Queries } from "../db/database.ts";
import { MAX_PAGE_BYTES, readPages } from "../db/page.ts";
import { Refusal } from "../db/refusal.ts";
import { knownOutcome } from "./ledger/unknown-calls.ts";

/** How many calls one look may go through to find those that match. */
const MAX_READ = 10_000;
const BATCH = 200;

/** The call that looks back. */
export interface Vantage {
  tenant: string;
  user: string;
  /** Its session, or the one that it was forked from. */
  origin: string;
  session: string;
  at: Date;
  /** For a replay: its place in the audit log. */
  before?: number;
}

/** A place in the log that comes before every record from that time on, found without reading the older ones. */
export function placeBefore(tenant: string, time: Date): RawBuilder<number> {
  return sql`coalesce((select position from audit_records
    where chain = ${chainOf(tenant)} and action = 'call.finished' and at < ${time} order by at desc limit 1), 0)`;
}

export async function readHistory(queries: Queries, vantage: Vantage, given: unknown = {}): Promise<PastCall[]> {
  const { data: filter, error } = historyFilter.safeParse(given);
  if (!filter) throw misuse(error.issues.map(describeIssue).join(" "));
  const { tenant, user, at, before } = vantage;
  let query = queries
    .selectFrom("audit_records")
    .select(["position", "at", "actor", "session_id", "tool", "body"])
    .where("chain", "=", chainOf(tenant))
    .where(sql<boolean>`action = 'call.finished'`);
  if (filter.per === "user") query = query.where("actor", "=", user);
  if (filter.per === "session") query = query.where("session_id", "in", await familyOf(queries, vantage));
  if (filter.tool !== undefined) query = query.where("tool", "=", filter.tool);
  if (before !== undefined) query = query.where("position", "<", before);
  if (filter.within) {
    const since = new Date(at.getTime() - filter.within);
    query = query.where("position", ">", placeBefore(tenant, since)).where("at", ">=", since);
  }

  const calls: PastCall[] = [];
  let [read, chars] = [0, 0];
  for await (const record of readPages(queries, query, { limit: Math.min(BATCH, filter.limit + 9), order: "desc" })) {
    if (++read > MAX_READ) throw misuse(`It would read over ${MAX_READ} calls. Narrow it with tool or within.`);
    const { call_id: id, server, input, outcome: recorded } = JSON.parse(record.body);
    const outcome: Outcome = recorded === "unknown" ? await knownOutcome(queries, id, at) : recorded;
    // An erased call has no input.
    if (!input || server !== (filter.server ?? server) || outcome !== (filter.outcome ?? outcome)) continue;
    chars += record.body.length;
    if (chars > MAX_PAGE_BYTES) throw misuse("The calls are over 8 MiB. Narrow it with tool or limit.");
    const { session_id, actor, tool } = record;
    calls.push({
      id,
      session: session_id as string,
      user: actor,
      server,
      tool: tool as string,
      input,
      outcome,
      at: record.at,
    });
    if (calls.length === filter.limit) break;
  }
  return calls;
}

const misuse = (problem: string): Refusal =>
  new Refusal("invalid", `The filter of history() is not usable. ${problem}`);

async function familyOf(queries: Queries, { origin, session }: Vantage): Promise<string[]> {
  const forks = await queries
    .selectFrom("sessions")
    .select("id")
    .where("origin_id", "=", origin)
    .limit(BATCH)
    .execute();
  return [...new Set([session, origin, ...forks.map(({ id }) => id)])];
}
