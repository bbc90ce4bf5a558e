import { getApproval } from "../../src/gate/approvals/approvals.ts";
import { askForApproval } from "../../src/gate/approvals/ask.ts";
import { createGrant } from "../../src/gate/approvals/grants.ts";
import { openCall } from "../../src/gate/ledger/ledger.ts";
import { listAsUnknown } from "../../src/gate/ledger/unknown-calls.ts";

/** Gives a session that no worker holds an open approval, a call with an unknown outcome, and its user a grant. */
export function waitAndGrant(db, session_id: string) {
  return db.transaction(async (tx) => {
    const audited = { tx, audit: async () => {} };
    const session = await tx.selectFrom("sessions").selectAll().where("id", "=", session_id).executeTakeFirst();
    const { tenant_id, user_id: user } = session;
    const input = { note: "confidential" };
    const call = await openCall(tx, {
      id: "call_1",
      tenant_id,
      session_id,
      tool_use_id: "toolu_1",
      turn_id: crypto.randomUUID(),
      requested_by: user,
      server: "app",
      tool: "lookup",
      input,
      effect: "once",
    });
    const requirement = { rule: "test", reason: "A test.", roles: [], people: 1, waivable: true };
    const approval_id = await askForApproval(audited, call, {
      session,
      sender: { user },
      requirement,
      presentation: {},
      ruling: { agent: session.agent_id, requirements: [], signatures: [] },
      roots: [],
    });
    await createGrant(audited, await getApproval(tx, tenant_id, approval_id), { scope: "input", input, by: user });
    await listAsUnknown(tx, call);
    return {
      approval_id,
      call_id: call.id,
      grant_id: (await tx.selectFrom("grants").select("id").executeTakeFirst()).id,
    };
  });
}
