import { ConnectionLog, type ConnectionRecords } from "../../egress/connection-log.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { formerOwner } from "../../sessions/manage/former-owner.ts";
import { lockSession } from "../../sessions/session.ts";
import type { WorkerContext } from "../context.ts";

/** The log of a session's network connections, kept in its tenant's audit log. */
export function auditConnections(
  { db, audit, log }: Pick<WorkerContext, "db" | "audit" | "log">,
  lease: Lease,
): ConnectionLog {
  const { id: session_id, tenant_id: tenant, user_id } = lease.session;
  const records: ConnectionRecords = {
    async readSince(time) {
      const rows = await db.queries
        .selectFrom("audit_records")
        .select("body")
        .where("chain", "=", db.queries.selectFrom("tenants").select("position").where("id", "=", tenant))
        .where("session_id", "=", session_id)
        .where("action", "in", ["network.allowed", "network.denied"])
        .where("at", ">=", time)
        .execute();
      return rows.map(({ body }) => JSON.parse(body));
    },
    write: (connection) =>
      lease.write((tx, { turn }) =>
        audit(tx, {
          tenant,
          session_id,
          action: connection.reason ? "network.denied" : "network.allowed",
          actor: turn?.sender.user ?? user_id,
          details: { ...connection },
        }),
      ),
    // Not under the lease: the connections were made even if the session has since been deleted or taken over.
    writeCount: (count) =>
      db.transaction(async (tx) => {
        const former = (await lockSession(tx, tenant, session_id)) ? undefined : await formerOwner(tx, session_id);
        const { allowed, denied } = count;
        const details = former?.erased ? { allowed, denied, erased: former.user_id } : { ...count };
        await audit(tx, { tenant, session_id, action: "network.counted", actor: former?.user_id ?? user_id, details });
      }),
  };
  return new ConnectionLog(records, (err, lost) => {
    const numbers = lost && { allowed: lost.allowed, denied: lost.denied };
    log.warn({ err, tenant, session: session_id, ...numbers }, "could not audit a count of network connections");
  });
}
