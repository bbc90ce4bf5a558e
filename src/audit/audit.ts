import { type RawBuilder, sql } from "kysely";
import type { Tx } from "../db/database.ts";
import { deriveKey, type ServerSecret, secretsOf } from "../db/secret.ts";
import { hashOf } from "./chain.ts";

export interface AuditEntry {
  tenant: string;
  action: string;
  actor: string;
  session_id?: string;
  tool?: string;
  input?: unknown;
  details?: Record<string, unknown>;
}

/** Appends to a tenant's chain, which stays locked until the transaction ends. Lock any session first. */
export type Audit = (tx: Tx, entry: AuditEntry) => Promise<void>;

export const chainOf = (tenant: string): RawBuilder<number> => sql`(select position from tenants where id = ${tenant})`;

export function auditLog(secret: ServerSecret): Audit {
  return async (tx, { tenant, action, actor, session_id = null, tool = null, input, details }) => {
    const { rows } = await sql<{ chain: number; seq: number; hash: string }>`
      insert into audit_heads select position, 1, '' from tenants where id = ${tenant}
      on conflict (chain) do update set seq = audit_heads.seq + 1
      returning chain, seq, hash`.execute(tx);
    const [head] = rows;
    if (!head) throw new Error(`The tenant ${tenant} is gone, so nothing can be recorded for it.`);

    const record = {
      chain: head.chain,
      position: head.seq,
      tenant_id: tenant,
      at: new Date(),
      action,
      // A text column would store half a surrogate pair as another character, and the hash would no longer match.
      actor: actor.toWellFormed(),
      session_id,
      tool,
      body: JSON.stringify({ input, ...details }),
      mark: secretsOf(secret).mark || null,
    };
    const hash = hashOf(deriveKey(secret, "audit"), head.hash, record);
    await tx
      .with("record", (query) => query.insertInto("audit_records").values({ ...record, hash }))
      .updateTable("audit_heads")
      .set({ hash })
      .where("chain", "=", head.chain)
      .execute();
  };
}
