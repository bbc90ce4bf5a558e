import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { commandAs } from "../support/command.ts";
import { brokenThenWhole, callText, openDesk, QUESTION } from "../support/desk.ts";
import { decide, freePort, obey, tempDir, until } from "../support/index.ts";

let desk, alice, max;
beforeAll(async () => {
  desk = await openDesk();
  [alice, max] = [commandAs(desk.url, desk.alice.key), commandAs(desk.url, desk.max.key)];
});
beforeEach(() => {
  desk.model.script(obey);
  desk.ran.length = 0;
});

const refund = callText("refund", { order: "A-1", amount: 500 });
const pending = () => until(async () => (await desk.max.client.get("/v1/approvals?status=pending")).data[0]);

test("run takes a prompt, standard input as saved on Windows, or both", async () => {
  desk.model.script(({ prompt }) => JSON.stringify(prompt));
  expect(await alice("run Hello there")).toEqual({ code: 0, out: '"Hello there"\n', err: "" });
  expect((await alice("run", "\ufeffПривет\r\n世界")).out).toBe('"Привет\\n世界"\n');
  expect((await alice("run Review: -", "a diff")).code).toBe(0);
  expect(JSON.stringify(desk.model.requests.at(-1).messages)).toMatch(/Review:.*a diff/);
  expect(await alice("run", Buffer.from("\ufeffHello", "utf16le"))).toMatchObject({
    code: 2,
    err: expect.stringContaining("not UTF-8"),
  });
  expect((await alice("run", Buffer.from("café", "latin1"))).code).toBe(2);
  expect((await alice("run --file . Hi")).code).toBe(2);
  expect(await alice("run")).toMatchObject({ code: 2, err: expect.stringContaining("no message") });
});

test("run prints one JSON object or a line for each event, and can go on with a session and show a file", async () => {
  const first = JSON.parse(
    (await alice(["run", "--output-format", "json", callText("pay", { order: "A-1", amount: 5 })])).out,
  );
  expect(first).toMatchObject({
    text: "Done.",
    stop_reason: { type: "end_turn" },
    usage: { output_tokens: expect.any(Number) },
  });

  const file = join(tempDir(), "résumé.txt");
  writeFileSync(file, "Twelve kettles");
  const { out } = await alice([
    "run",
    "--session",
    first.session_id,
    "--file",
    file,
    "--output-format",
    "stream-json",
    "Hi",
  ]);
  const types = out
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).type);
  expect(types).toEqual(expect.arrayContaining(["event_delta", "agent.message"]));
  expect(types.at(-1)).toBe("session.status_idle");
  expect(JSON.stringify(desk.model.requests.at(-1).messages)).toMatch(/Paid 5.*Twelve kettles/);

  writeFileSync(file, "café", "latin1");
  expect(await alice(["run", "--file", file, "Hi"])).toMatchObject({
    code: 1,
    err: expect.stringMatching(/"résumé.txt".*not valid utf-8.*save it as UTF-8/),
  });
});

test("run exits with 3 while an approval waits, and a manager edits and allows it from the command line", async () => {
  const { code, err } = await alice(["run", refund]);
  expect(code).toBe(3);
  const [, id] = /approvals allow (\S+)/.exec(err);
  expect((await max("approvals")).out).toMatch(new RegExp(`^ID +FOR +TOOL.*\n${id} +alice +refund`));
  expect((await max(`approvals show ${id}`)).out).toContain("Editable: amount");
  expect((await alice(`approvals allow ${id}`)).code).toBe(4);
  expect(await max(`approvals allow ${id} --set amount=1,200`)).toMatchObject({
    code: 2,
    err: expect.stringContaining("no comma"),
  });
  expect(await max(`approvals allow ${id} --set amount=1234567890123456789`)).toMatchObject({
    code: 2,
    err: expect.stringContaining("The number 1234567890123456789 is too large"),
  });
  expect((await max(`approvals allow ${id} --set amount=300`)).code).toBe(0);
  await until(() => desk.ran.length > 0);
  expect(desk.ran).toEqual([{ order: "A-1", amount: 300 }]);
  expect((await max(`approvals show ${id}`)).out).toMatch(/allowed by max.*Edited to.*300/s);
  expect((await max(`approvals deny ${id}`)).code).toBe(1);
});

test("run --wait outlasts an approval, and the model is told why it was denied", async () => {
  const running = alice(["run", "--wait", refund]);
  await max(["approvals", "deny", (await pending()).id, "--message", "Too much."]);
  expect(await running).toMatchObject({ code: 0, out: "Done.\n" });
  expect(desk.model.requests.at(-1).results[0].text).toContain("Too much.");
  expect(desk.ran).toEqual([]);
});

test("run on a busy session prints its own turn's answer, and one that is stopped exits with 1", async () => {
  desk.model.script(({ prompt }) => (prompt === "first" ? { text: "late", delayMs: 80_000 } : `Answer to ${prompt}`));
  const { id } = await desk.alice.session("support");
  const count = async (type) => (await desk.alice.client.beta.sessions.events.list(id, { types: [type] })).data.length;
  const first = alice(`run --session ${id} first`);
  await until(() => count("span.model_request_start"));
  const second = alice(`run --session ${id} second`);
  await until(async () => (await count("user.message")) === 2);
  await alice(`sessions interrupt ${id}`);
  expect(await first).toEqual({ code: 1, out: "", err: "The turn was stopped by alice.\n" });
  expect(await second).toMatchObject({ code: 0, out: expect.stringMatching(/^Answer to .*second\n$/s) });
});

test("on a session that already waits, run says for what and chat takes it up", async () => {
  const { err } = await alice(["run", callText("ask_user", QUESTION)]);
  const [, id] = /^Session (\S+) asks: Which colour\?/.exec(err);
  expect(await alice(`run --session ${id} Hello`)).toMatchObject({
    code: 3,
    err: expect.stringContaining("is queued"),
  });
  expect((await alice(`chat --session ${id}`, "1\n")).out).toMatch(/Which colour.*"Red".*Done\.\nDone\./s);
  expect(await alice("chat --session nope")).toMatchObject({ code: 1, out: "" });
});

test("a failed turn, a bad key and a missing server each have an exit code and a remedy", async () => {
  desk.model.script(() => ({ error: { status: 401 } }));
  expect(await alice("run Hi")).toMatchObject({ code: 1, err: expect.stringContaining("TENANTRY_MODEL_KEY") });
  expect((await commandAs(desk.url, "wrong")("run Hi")).code).toBe(4);
  expect(await commandAs(desk.url, "")("sessions")).toMatchObject({
    code: 4,
    err: expect.stringContaining("keys create"),
  });
  const nowhere = commandAs(`http://127.0.0.1:${await freePort()}`, "key");
  expect(await nowhere("run Hi")).toMatchObject({ code: 5, err: expect.stringContaining("TENANTRY_URL") });
});

test("text from an agent cannot send an escape to the terminal, and JSON still holds it exactly", async () => {
  const text = "a\x1b]0;title\x07 \x1b[2J \x9b31m \rover \u202eback";
  desk.model.script(({ results }) =>
    results.length > 0 ? { text: [...text] } : { calls: [{ tool: "pay", input: { order: text, amount: 1 } }] },
  );
  const json = await alice("run --json Hi");
  const { session_id: id, text: kept } = JSON.parse(json.out);
  expect(kept).toBe(text);
  await desk.alice.client.beta.sessions.update(id, { title: text });
  const ada = commandAs(desk.url, desk.ada.key);
  const others = [
    alice("run Hi"),
    alice("chat", "Hi\n"),
    alice(`sessions show ${id}`),
    alice("sessions"),
    ada("audit"),
  ];
  for (const { out, err } of [json, ...(await Promise.all(others))]) {
    expect(out).toContain("\\u001b");
    expect(out + err).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
});

const NOTE = "Checking the \\u001b[2Jorder.";

test("a pipe gets the answer once, without a note or a response that broke off", async () => {
  desk.model.script(brokenThenWhole());
  const { out, err } = await alice("chat", "Hi\n");
  expect(out.replace(/^> \n?/gm, "")).toBe("The whole answer.\n");
  expect(err).toContain(`  · ${NOTE}\n`);
  expect((await alice(`sessions show ${/sesn_\w+/.exec(err)}`)).out).toContain(`  · ${NOTE}\nagent: The whole answer.`);
  desk.model.script(brokenThenWhole());
  expect(await alice("run Hi")).toEqual({ code: 0, out: "The whole answer.\n", err: "" });
});

test("chat asks for approvals and answers in the terminal, and says how to go on", async () => {
  const tip = callText("tip", { order: "A-1", amount: 9 });
  const typed = [
    tip,
    "what?",
    "E",
    "ten",
    "edit",
    "4",
    tip,
    "n",
    "Not today",
    callText("ask_user", QUESTION),
    "2",
    tip,
    "a",
    tip,
  ];
  const { code, out, err } = await alice("chat", `${typed.join("\r\n")}\r\n`);
  expect(code).toBe(0);
  expect(out).toContain("Allow? [y]es, [n]o, [e]dit, [a]lways:");
  expect(out).toMatch(/Paid 4.*Not today.*Which colour.*Blue/s);
  expect(desk.ran.map(({ amount }) => amount)).toEqual([4, 9, 9]);
  expect(err).toMatch(/Give a number.*To go on: tenantry chat --session sesn_/s);
});

test("chat waits for a manager, and shows the result", async () => {
  const chatting = alice("chat", `${refund}\n`);
  await decide(desk.max.client, (await pending()).id);
  expect((await chatting).out).toMatch(/Allowed by max.*Paid 500.*Done\./s);
});
