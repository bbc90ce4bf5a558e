// Which audit records are about a user, and which part of each is theirs.
import { type RawBuilder, sql } from "kysely";
import type { AuditRecord } from "../audit/chain.ts";
import type { Queries } from "../db/database.ts";
import { hasField } from "../db/json.ts";
import { readPage } from "../db/page.ts";

const BATCH = 200;
/** The fields that say what happened and hold nobody's words. Any other, also one that is added later, counts as content. */
const FACTS = new Set([
  ...["server", "subagent", "agent", "verdict", "rule", "outcome", "result", "role", "roles", "scope"],
  ...["allowed", "denied", "actor_type", "user", "via", "subject", "erased"],
  ...[
    "needs",
    "always_ask",
    "tenant_tools",
    "repeat",
    "stopped",
    "background",
    "asked_by",
    "took_over",
    "people",
    "still_needed",
    "voided",
    "approved_by",
    "met",
  ],
]);
/** What an approver writes on another's call. */
export const APPROVERS_WORDS = ["message", "answers"];

export type Fields = Record<string, unknown>;

export interface Mention {
  record: AuditRecord;
  fields: Fields;
  /** Whether its content is theirs. If not, they only had a part in another's record. */
  owns: boolean;
  acted: boolean;
}

export interface Search {
  chain: number;
  user: string;
  /** What they are called in the records that were already changed. */
  alias?: string;
  /** Selects the ids of their sessions. */
  sessions: RawBuilder<unknown>;
}

export function factsOf(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([name]) => FACTS.has(name) || name.endsWith("_id")));
}

/** Every record about a user, oldest first. */
export async function* allMentions(queries: Queries, search: Search): AsyncGenerator<Mention> {
  for (let after: number | undefined = 0; after !== undefined; ) {
    const { mentions, next } = await findMentions(queries, search, after);
    yield* mentions;
    after = next;
  }
}

/** The next few records about a user, oldest first. `next` is undefined at the end of the chain. */
export async function findMentions(
  queries: Queries,
  { chain, user, alias = user, sessions }: Search,
  after: number,
): Promise<{ mentions: Mention[]; next: number | undefined }> {
  const inTheirs = sql<boolean>`coalesce(session_id in (${sessions}), false)`;
  // A decision repeats the input of the call that it is about.
  const requests = sql`from audit_records asked where asked.chain = ${chain} and asked.session_id = audit_records.session_id
    and asked.action = 'approval.requested' and asked.actor in (${user}, ${alias})
    and ${approvalIn("asked.body")} = ${approvalIn("audit_records.body")}`;
  const onTheirCall = sql<boolean>`(action = 'approval.decided' and exists (select ${requests}))`;
  const mayHaveSigned = sql`(action = 'call.started' and strpos(body, ${JSON.stringify(user)}) > 0)`;
  const likely = queries
    .selectFrom("audit_records")
    .selectAll()
    .select(sql<boolean>`${inTheirs} or ${onTheirCall}`.as("theirs"))
    .where("chain", "=", chain)
    .where(
      sql<boolean>`(actor = ${user} or ${hasField("body", ["user", "via"], user)} or ${inTheirs} or ${onTheirCall}
        or ${mayHaveSigned})`,
    );
  const page = { position: after, back: false };
  const { rows, next } = await readPage(queries, likely, { limit: BATCH, order: "asc", page });

  const mentions = rows.flatMap(({ theirs, ...record }): Mention[] => {
    const fields = fieldsOf(record);
    const acted = record.actor === user && fields.actor_type !== "operator";
    const forAnother = record.action === "approval.decided" || fields.user !== undefined;
    const owns = theirs || fields.user === user || (acted && !forAnother);
    const signed = Array.isArray(fields.approved_by) && fields.approved_by.includes(user);
    return owns || acted || signed || fields.via === user ? [{ record, fields, owns, acted }] : [];
  });
  return { mentions, next: next?.position };
}

/** The last in the text, since a call's input comes first and may have a field of that name. */
const approvalIn = (body: string): RawBuilder<string> =>
  sql`substring(${sql.ref(body)} from '.*"approval_id":"(sevt_[0-9a-f]+)"')`;

/** A record that was tampered with must not hold up an erasure. */
function fieldsOf({ body }: AuditRecord): Fields {
  try {
    return { ...JSON.parse(body) };
  } catch {
    return {};
  }
}
