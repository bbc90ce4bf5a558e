import { sql } from "kysely";
import type { Queries } from "../../db/database.ts";
import { hasField } from "../../db/json.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import type { StoredFile } from "../../workspace/files.ts";
import { forThem } from "../handoffs/handoffs.ts";
import { theirsToDecide } from "./scope.ts";

/** A file that is mounted in a session, or shown by one of its messages, while a handoff or an approval there is for one of their roles. */
export function findAttachedFile(queries: Queries, person: Principal, fileId: string): Promise<StoredFile | undefined> {
  const attended = sql`select session_id from handoffs where ${forThem(person)}
    union select session_id from approvals
    where tenant_id = ${person.tenant} and status = 'pending' and owner <> ${person.user} and ${theirsToDecide(person)}`;
  return queries
    .selectFrom("files")
    .selectAll()
    .where((row) => row.and({ tenant_id: person.tenant, id: fileId }))
    .where(sql<boolean>`coalesce(expires_at > now(), true)`)
    .where(sql<boolean>`exists (select from sessions where sessions.id in (${attended})
      and (${hasField("resources", ["file_id"], fileId)} or exists (
        select from events where session_id = sessions.id and type = 'user.message' and ${hasField("body", ["file_id"], fileId)})))`)
    .executeTakeFirst();
}
