import { PGlite } from "@electric-sql/pglite";
import { sql } from "kysely";
import { expect, test } from "vitest";
import { connectionTo, PGLITE_OPTIONS } from "../embedded.ts";
import { migrate } from "../migrate.ts";
import { MIGRATIONS } from "./index.ts";

test("the unknown outcomes of an earlier release are listed once each, without those that only read", async () => {
  const { queries, close } = await connectionTo(await PGlite.create(PGLITE_OPTIONS));
  const run = async (statement: string) => (await sql.raw(statement).execute(queries)).rows;
  await migrate(queries, MIGRATIONS.slice(0, 8));
  await run(`insert into tenants (id, name, vars) values ('acme', '"Acme"', '{}')`);
  await run(`insert into sessions (id, tenant_id, user_id, agent_id, agent_version, agent, environment_id, metadata)
    select id, 'acme', 'ann', 'till', 1, '{}', 'default', '{}' from unnest(array['first', 'fork']) id`);
  await run(`insert into calls (session_id, tool_use_id, id, tenant_id, turn_id, requested_by, server, tool, input, effect, state)
    select session, id, id, 'acme', gen_random_uuid(), 'ann', 'app', 'pay', '{"note":"\\u0000"}', effect, state from (values
      ('first', 'lost', 'once', 'unknown'), ('fork', 'lost', 'once', 'unknown'),
      ('first', 'read', 'none', 'unknown'), ('first', 'done', 'once', 'succeeded')) call (session, id, effect, state)`);
  await run(
    `insert into audit_records values (1, 1, 'acme', '2026-01-02Z', 'call.started', 'ann', 'first', 'pay', '{"call_id":"lost"}', '')`,
  );

  await migrate(queries);
  expect(await run("select id, session_id, input, started_at, outcome from unknown_calls")).toEqual([
    { id: "lost", session_id: "first", input: { note: "\0" }, started_at: new Date("2026-01-02Z"), outcome: null },
  ]);
  await close();
});
