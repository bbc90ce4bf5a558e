import { expect, test } from "vitest";
import { Lease } from "../src/sessions/dispatch/lease.ts";
import { auditConnections } from "../src/worker/process/audit-connections.ts";
import { gatewayAlone, support } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";

test("a process counts what its session has on record, and its count is audited even after a deletion", async () => {
  const { db, options, ...gateway } = await gatewayAlone("embedded");
  const { client } = await addUser(gateway, { roles: ["admin"] });
  const { id } = await client.beta.sessions.create(support);
  const lease = await Lease.take(db, "test", id, "worker");
  const [known, other] = ["known.example", "other.example"].map((host) => ({ host, port: 443 }));
  await auditConnections(options, lease).record(known);
  // Copies stand in for the rest of the day's thousand.
  const first = await db.queries.selectFrom("audit_records").selectAll().where("session_id", "=", id).execute();
  const copies = Array.from({ length: 999 }, (_, n) => ({ ...first[0], position: -1 - n }));
  await db.queries.insertInto("audit_records").values(copies).execute();

  const log = auditConnections(options, lease);
  for (const connection of [known, other, other, { ...other, port: 1, reason: "No." }]) await log.record(connection);
  await client.beta.sessions.delete(id);
  await log.close();
  expect((await client.get("/v1/audit", { query: { session_id: id, limit: 3 } })).data).toMatchObject([
    { action: "network.counted", allowed: 2, denied: 1 },
    { action: "network.allowed", ...other },
    { action: "network.allowed", ...known },
  ]);
});
