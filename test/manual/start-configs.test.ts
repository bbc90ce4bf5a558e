// The pages that open with a config or a program of their own.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { runProgram } from "../support/command.ts";
import { userProject } from "../support/docs.ts";
import { defer, freshDatabase, loopbackServer, until } from "../support/index.ts";
import { opening, serveExample } from "../support/manual.ts";
import { serveMounted } from "../support/mounted-example.ts";

const calling =
  (tool, input) =>
  ({ results }) =>
    results.length > 0 ? "Done." : { calls: [{ tool, input }] };

test("fit: a cancellation waits for a manager of its own tenant", async () => {
  const server = await serveExample(opening("docs/fit.md").ts[0]);
  server.model.script(calling("cancel", { subscription: "S-1" }));
  const session = await (await server.as({ tenant: "acme" })).session("billing");
  expect((await session.send("Cancel S-1.")).stopReason).toBe("requires_action");

  const [ours, theirs] = await Promise.all(
    ["acme", "globex"].map((tenant) => server.as({ tenant, user: "max", roles: ["manager"] })),
  );
  expect((await theirs.client.get("/v1/approvals")).data).toEqual([]);
  expect((await session.decide({ result: "allow" }, ours)).calls[0].result).toBe("Cancelled S-1 at acme.");
});

test("configuration: the tool finds an order for its own tenant alone", async () => {
  const server = await serveExample(opening("docs/configuration.md").ts[0]);
  server.model.script(calling("order_status", { order: "A-1" }));
  const ask = async (tenant) => (await (await (await server.as({ tenant })).session("support")).send("A-1?")).calls;
  expect(await Promise.all([ask("acme"), ask("globex")])).toMatchObject([
    [{ result: '{"order":"A-1","status":"shipped"}' }],
    [{ result: expect.stringContaining("There is no order A-1."), isError: true }],
  ]);
});

test("customers: each plan has its own model, prompt and tools", async () => {
  const { ts, sh } = opening("docs/customers.md");
  const server = await serveExample(ts[0]);
  expect(await server.shell(sh[0])).toMatchObject({ code: 0 });
  server.model.script(() => "Hello.");
  const sentFor = async (tenant) => {
    await (await (await server.as({ tenant, user: "alice" })).session("support")).send(tenant);
    return server.model.requests.find(({ prompt }) => prompt === tenant);
  };
  expect(await Promise.all([sentFor("acme"), sentFor("globex")])).toMatchObject([
    {
      model: "claude-sonnet-5-6",
      system: expect.stringContaining("You work for Acme. You are helping alice."),
      tools: ["mcp__app__refund"],
    },
    { model: "claude-haiku-5-5", system: expect.stringContaining("You work for Globex."), tools: [] },
  ]);
});

test("credentials: a call waits for its user's token, and then goes on with it", async () => {
  const { ts, sh } = opening("docs/credentials.md");
  const github = await loopbackServer((_, response) => response.writeHead(201).end());
  const local = (code) => {
    expect(code).toContain("https://api.github.com");
    return code.replaceAll("https://api.github.com", github.url);
  };
  const server = await serveExample(local(ts[0]));
  server.model.script(calling("file_issue", { title: "Broken" }));
  const ask = async (user) => (await (await user.session("helper")).send("File it.")).stopReason;
  const alice = await server.as({ user: "alice" });
  expect(await ask(alice)).toBe("requires_action");

  writeFileSync(join(server.project, "token.txt"), "token-of-alice\n");
  expect(await server.shell(local(sh[0]), { TENANTRY_KEY: alice.key })).toMatchObject({ code: 0 });
  expect((await until(() => server.model.requests[1])).results[0].text).toBe("Created");
  expect(await ask(await server.as({ user: "bob" }))).toBe("requires_action");
  expect(github.requests).toMatchObject([{ headers: { authorization: "Bearer token-of-alice" } }]);
  expect(JSON.stringify(server.model.requests)).not.toContain("token-of-alice");
});

test("mounting: the host's sign-in says who a request is from", async () => {
  const { url } = await serveMounted(opening("docs/mounting.md").js[0]);
  const me = (headers) => fetch(`${url}/agents/v1/me`, { headers });
  expect(await (await me({ cookie: "user=alice" })).json()).toMatchObject({ tenant: { id: "acme" }, user: "alice" });
  expect((await me({})).status).toBe(401);
  expect(await (await fetch(`${url}/agents/`)).text()).toContain("<title>Tenantry</title>");
});

test("session-store: a second run, with another home folder, goes on with the session", async () => {
  const [project, database, model] = [userProject(), await freshDatabase(), await scriptedModel(["One.", "Two."])];
  defer(model.close);
  const [program] = opening("docs/session-store.md").ts;
  expect(program).toContain("postgres://localhost/agents");
  writeFileSync(join(project, "store.mjs"), program.replace("postgres://localhost/agents", database));
  const env = {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "scripted",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  };
  const run = (...args) => runProgram([process.execPath, "store.mjs", ...args], { cwd: project, env });

  const first = await run("Remember the kettle.");
  expect(first).toMatchObject({ code: 0 });
  expect(await run("What was it?", first.out.trim())).toMatchObject({ code: 0, out: first.out });
  expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(/Remember the kettle.*One\..*What was it/);
});
