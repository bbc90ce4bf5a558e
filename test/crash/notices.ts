import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { addUser, query, until } from "../support/index.ts";

const TOLD = ["approval.requested", "approval.decided", "approval.cancelled"];

/** Checks that the config's function was told of just what the audit log has. Gives how many notices that is. */
export async function checkNotices({ env, databaseUrl }, gateway): Promise<number> {
  const { client } = await addUser(gateway, { tenant: "acme", user: "auditor", roles: ["admin"] });
  const recorded = new Set();
  for (const action of TOLD) {
    for (let page; page !== null; ) {
      const { data, next_page } = await client.get("/v1/audit", { query: { action, limit: 100, page } });
      for (const { approval_id } of data) recorded.add(`acme ${action} ${approval_id}`);
      page = next_page;
    }
  }
  // A delivery that a kill cut off comes back after a minute, which this spares the test.
  const age =
    "update tenantry_jobs.job set started_on = now() - interval '1 hour' where name = 'deliver-function' and state = 'active'";
  if (databaseUrl) await query(databaseUrl, age);
  const told = () => new Set(readFileSync(`${env.EFFECTS_FILE}.notices`, "utf8").trim().split("\n"));
  await until(() => told().size >= recorded.size);
  expect(told()).toEqual(recorded);
  return recorded.size;
}
