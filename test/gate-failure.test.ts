import pg from "pg";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../src/index.ts";
import { inProcess } from "./support/index.ts";

test("when the gate throws, the call is denied and the turn goes on", async () => {
  let runs = 0;
  const refund = defineTool({ description: "Refunds.", input: z.object({}), run: () => ++runs });
  const server = await inProcess({ agents: { agent: { model: "claude-sonnet-5-6", tools: { refund } } } });
  const sql = new pg.Client(server.databaseUrl);
  await sql.connect();
  // Fails only the first write to the ledger, which is the gate's.
  await sql.query(`
    create sequence writes;
    create function refuse_once() returns trigger language plpgsql as
      $$ begin if nextval('public.writes') = 1 then raise 'disk full'; end if; return new; end $$;
    create trigger refuse_once before insert on tenantry.calls for each row execute function refuse_once()`);
  await sql.end();

  server.model.script([{ calls: [{ tool: "refund", input: {} }] }, "Sorry."]);
  const turn = await (await (await server.as()).session("agent")).send("Refund");
  expect(runs).toBe(0);
  expect(turn).toMatchObject({
    text: "Sorry.",
    calls: [{ isError: true, result: expect.stringContaining("gate could not check") }],
  });
});
