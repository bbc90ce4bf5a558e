import { sql } from "kysely";
import { identitiesOf } from "../tenants/roles.ts";
import { beingErased, ERASURES_TOPIC } from "../users/erasures.ts";
import { subjectOf } from "../users/person.ts";
import type { Caller } from "./context.ts";
import type { Services } from "./services.ts";

/** Longer than any request takes to arrive. */
const RECENT_MS = 60 * 60_000;

const openSince = (ms: number): ReturnType<typeof sql<boolean>> =>
  sql`(finished_at is null or finished_at > clock_timestamp() - ${ms}::float8 * interval '1 ms')`;

/**
 * Keeps a request from writing in the name of a user whose erasure overlaps it: an upload that was in flight, a token that
 * still holds, or a back end that acts for them. Give it the caller as the request begins, and call the result before writing.
 * It costs no query unless the caller was erased lately.
 */
export function erasedCallers({ db, secret }: Services): (caller: Caller) => () => Promise<void> {
  const erasures = db.queries.selectFrom("erasures").select("subject");
  let recent: { subjects: Set<string>; at: number } | undefined;
  let notices = 0;
  db.listen(ERASURES_TOPIC, () => {
    notices++;
    recent = undefined;
  });
  const recentSubjects = async (): Promise<Set<string>> => {
    if (recent && (recent.subjects.size === 0 || Date.now() < recent.at + RECENT_MS)) return recent.subjects;
    const before = notices;
    const subjects = new Set((await erasures.where(openSince(RECENT_MS)).execute()).map(({ subject }) => subject));
    if (notices === before) recent = { subjects, at: Date.now() };
    return subjects;
  };

  return (caller) => {
    const began = performance.now();
    return async () => {
      if (caller === "operator") return;
      const subjects = await recentSubjects();
      if (subjects.size === 0) return;
      for (const user of identitiesOf(caller)) {
        const subject = subjectOf(secret, { tenant: caller.tenant, user });
        const overlapping = erasures
          .where((row) => row.and({ tenant_id: caller.tenant, subject }))
          .where(openSince(performance.now() - began));
        if (subjects.has(subject) && (await overlapping.executeTakeFirst())) throw beingErased();
      }
    };
  };
}
