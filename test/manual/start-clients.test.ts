// The pages that open with a command or a client, on one server of the support desk.
import { beforeAll, expect, test } from "vitest";
import { sees, startBrowser } from "../support/browser.ts";
import { goTo } from "../support/console-desk.ts";
import { blocksOf } from "../support/docs.ts";
import { opening, serveExample } from "../support/manual.ts";

let server;
beforeAll(async () => {
  server = await serveExample();
  server.model.script(({ prompt, results }) => {
    if (results.length > 0 || !/A-100/.test(prompt)) return "On its way.";
    const refund = { tool: "refund", input: { order: "A-1002", amount: 500 } };
    return { calls: [prompt.startsWith("Refund") ? refund : { tool: "lookup", input: { order: "A-1001" } }] };
  });
});

/** For pages that make a tenant of their own. */
const at = (tenant: string, code: string) => code.replaceAll("acme", tenant);
const alice = () => server.as({ tenant: "acme", user: "alice", vars: { plan: "pro" } });

test("api: a new tenant's user gets an answer through the official client", async () => {
  const { sh, ts } = opening("docs/api.md");
  const [, key] = /"key":"(.*?)"/.exec((await server.shell(at("api", sh[0]))).out);
  expect(await server.program(ts[0], { TENANTRY_KEY: key })).toMatchObject({
    code: 0,
    out: expect.stringContaining("On its way."),
  });
});

test("cli: run prints the answer, and the list has its session", async () => {
  const { out } = await server.shell(at("cli", opening("docs/cli.md").sh[0]));
  expect(out).toMatch(/^Created the tenant cli\.\nOn its way\.\n.*\nsesn_.*answered/);
});

test("glossary: the answer takes one turn of two steps", async () => {
  const before = server.model.requests.length;
  const { out } = await server.shell(at("glossary", opening("docs/glossary.md").sh[0]));
  expect(JSON.parse(out.slice(out.indexOf("{")))).toMatchObject({ text: "On its way." });
  expect(server.model.requests.slice(before).map(({ results }) => results[0]?.tool)).toEqual([undefined, "lookup"]);
});

test("cli: the commands for scripts run as written", async () => {
  const { key } = await server.as({ roles: ["admin"] });
  expect(await server.shell(blocksOf("docs/cli.md", "sh")[1], { TENANTRY_KEY: key })).toMatchObject({
    code: 0,
    err: "",
  });
});

test("how-it-works: a turn has the events that the page lists, in its order", async () => {
  const { sh, text } = opening("docs/how-it-works.md");
  const { out } = await server.shell(sh[0], { TENANTRY_KEY: (await alice()).key });
  const listed = text[0].match(/^\S+/gm);
  const printed = out.match(/.+/g).map((line) => JSON.parse(line).type);
  expect(printed.filter((type) => listed.includes(type))).toEqual(listed);
});

test("compatibility: an admin makes an agent, an environment and a session", async () => {
  const { key } = await server.as({ roles: ["admin"] });
  expect(await server.program(opening("docs/compatibility.md").ts[0], { TENANTRY_KEY: key })).toMatchObject({
    code: 0,
    out: "Writer idle\n",
  });
});

test("console: the link opens a manager's approvals, and no admin's page", async () => {
  const [session, browser] = await Promise.all([(await alice()).session("support"), startBrowser()]);
  const [{ out }] = await Promise.all([server.shell(opening("docs/console.md").sh[0]), session.send("Refund A-1002.")]);
  const page = await browser.open(out.trim());
  await goTo(page, "Approvals");
  await sees(page, "A-1002");
  await page.getByRole("button", { name: "Allow", exact: true }).waitFor();
  expect(await page.getByRole("navigation", { name: "Pages" }).innerText()).not.toMatch(/Audit|Keys/);
});
