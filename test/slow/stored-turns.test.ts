import pg from "pg";
import { expect, test } from "vitest";
import {
  addUser,
  cliProcesses,
  conversation,
  message,
  openSession,
  openShop,
  query,
  say,
  spawnServer,
  toTurn,
  until,
} from "../support/index.ts";

test("two servers sent a message each at once wake the session once, and both turns happen in order", async () => {
  const { client, model, server, options } = await openShop({ script: ({ prompt }) => `Re ${prompt}` });
  const second = await spawnServer(options);
  const other = (await addUser(second, { tenant: "acme", user: "ann" })).client;
  const session = await openSession(client, "sleepy");
  await say(client, session.id, "zero");
  await until(() => cliProcesses(server.pid).length + cliProcesses(second.pid).length === 0);

  await Promise.all([
    session.post(message("a")),
    other.beta.sessions.events.send(session.id, { events: [message("b")] }),
  ]);
  await session.nth("session.status_idle", 3);
  const sent = (await session.events("user.message")).map((event) => event.content[0].text);
  expect(conversation(model.requests.at(-1))).toEqual(
    sent.flatMap((text) => [`user: ${text}`, `assistant: Re ${text}`]).slice(0, -1),
  );
});

test("while the transcript cannot be stored the turn is not reported done", async () => {
  const { client, model, server, options } = await openShop({ script: ["Stored at last.", "Yes."] });
  const sql = new pg.Client(options.databaseUrl);
  await sql.connect();
  // A sequence is not rolled back, so it counts the refusals.
  await sql.query(`
    create sequence refusals;
    create function refuse() returns trigger language plpgsql as
      $$ begin perform nextval('public.refusals'); raise 'disk full'; end $$;
    create trigger refuse before insert on tenantry.transcript_entries for each row execute function refuse()`);
  const session = await openSession(client, "support");
  await session.post(message("Remember this"));
  await session.nth("agent.message");
  await until(async () => Number((await sql.query("select last_value from refusals")).rows[0].last_value) > 8);
  expect(await session.events("session.status_idle")).toEqual([]);

  await sql.query("drop trigger refuse on tenantry.transcript_entries");
  await sql.end();
  expect((await session.nth("session.status_idle")).stop_reason.type).toBe("end_turn");
  await server.kill("SIGKILL");
  await server.restart();
  await say(client, session.id, "Do you?");
  expect(conversation(model.requests.at(-1))).toEqual([
    "user: Remember this",
    "assistant: Stored at last.",
    "user: Do you?",
  ]);
});

test("a call whose response could not be stored gets no verdict, and runs once when the model asks again", async () => {
  const script = ({ results }) => (results.length ? "Done." : { calls: [{ tool: "credit", input: { order: "A" } }] });
  const { client, options, effects } = await openShop({ script });
  // The pause lets the call reach the gate first.
  await query(
    options.databaseUrl,
    `create sequence tries;
    create function refuse() returns trigger language plpgsql as $$ begin
      if nextval('public.tries') = 1 then perform pg_sleep(0.5); raise 'disk full'; end if; return new;
    end $$;
    create trigger refuse before insert on tenantry.journal for each row execute function refuse()`,
  );
  const session = await openSession(client, "support");
  await session.post(message("Go"));
  await session.nth("session.status_idle");
  expect(await session.events("session.status_rescheduled")).toHaveLength(1);
  expect(toTurn(await session.events())).toMatchObject({ text: "Done.", calls: [{ isError: false }] });
  expect(effects()).toHaveLength(1);
});

// The CLI writes that note at once and its messages in batches, so a quick model's call can overtake its own prompt.
test("the model gets a call's real result when the CLI's note of its start was stored ahead of the prompt", async () => {
  const script = [{ calls: [{ tool: "credit", input: { order: "A", hold: true } }] }, "Done."];
  const { client, model, server, options, effects, release } = await openShop({ script });
  const session = await openSession(client, "support");
  await session.post(message("Go"));
  const overtake = `
    with note as (delete from tenantry.transcript_entries where entry->>'type' = 'call-started' returning *)
    insert into tenantry.transcript_entries (transcript_id, position, entry) overriding system value
    select transcript_id, -1, entry from note returning position`;
  await until(async () => effects().length === 1 && (await query(options.databaseUrl, overtake)).length === 1);
  await server.kill("SIGKILL");
  release();
  await server.restart();

  await session.nth("session.status_idle");
  expect(conversation(model.requests[1])).toEqual(["user: Go", "call: credit", "result: credit of A done"]);
});
