// The opening examples of the pages about what an agent can be given. Each outside service is a stand-in on loopback.
import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { cloudBefore, connect, defer, loopbackServer, message, obey, openRunner } from "../support/index.ts";
import { opening, serveExample } from "../support/manual.ts";
import { sdkServer } from "../support/mcp-server.ts";
import { onLoopback, replaced } from "../support/replaced.ts";
import { secretApi, testAuthority } from "../support/secret-api.ts";

const call = (tool: string, input: object) => ({ calls: [{ tool, input }] });

test("tools: an HTTP tool gets a signed call, one MCP tool runs, and another waits for a manager", async () => {
  const billing = await loopbackServer((_, response) => response.end("Sent."));
  const names = ["find_contact", "merge_contacts", "delete_contact"];
  const crm = await sdkServer(names.map((name) => ({ name, inputSchema: { type: "object" } })));
  const server = await serveExample(
    replaced(opening("docs/tools.md").ts[0], {
      "https://billing.example.com": billing.url,
      "https://crm.example.com": crm.url,
    }),
  );
  server.model.script([call("invoice", { order: "A-1" }), call("find_contact", {}), call("merge_contacts", {}), "Ok."]);
  const session = await (await server.as({ tenant: "acme" })).session("support");

  expect(await session.send("Bill A-1, and tidy its contact.")).toMatchObject({
    stopReason: "requires_action",
    calls: [{ result: "Sent." }, { result: "find_contact {}" }, { tool: "merge_contacts" }],
  });
  const { signing_secret } = await connect(server.url, server.operatorKey).get("/v1/signing-secret");
  const [{ body, headers }] = billing.requests;
  expect(new Webhook(signing_secret).verify(body, headers)).toMatchObject({
    input: { order: "A-1" },
    tenant: { id: "acme" },
  });
  expect(server.model.requests[0].tools.join()).not.toContain("delete_contact");

  const manager = await server.as({ tenant: "acme", user: "max", roles: ["manager"] });
  expect((await session.decide({ result: "allow" }, manager)).calls[2].result).toBe("merge_contacts {}");
});

test("sessions: an ephemeral session is terminated after one turn, and its report can be downloaded", async () => {
  const { ts, sh } = opening("docs/sessions.md");
  const server = await serveExample(ts[0]);
  server.model.script([call("write", { file_path: "/mnt/session/outputs/report.md", content: "12 anvils" }), "Done."]);
  const { key, client } = await server.as();

  const { out } = await server.shell(sh[0], { TENANTRY_KEY: key });
  expect(out).toMatch(/^sesn_\w+ .* reporter +terminated /m);
  const [id] = /sesn_\w+/.exec(out);
  const [report] = (await client.beta.files.list({ scope_id: id })).data;
  expect(await (await client.beta.files.download(report.id)).text()).toBe("12 anvils");
  await expect(client.beta.sessions.events.send(id, { events: [message("More.")] })).rejects.toThrow(
    /terminated|ephemeral/,
  );
});

test("memory: a note reaches its user's next session and nobody else's, and an admin can read it", async () => {
  const { ts, sh } = opening("docs/memory.md");
  const server = await serveExample(ts[0]);
  server.model.script(obey);
  const run = async (user, ...made) => (await openRunner((await server.as({ user })).client, "assistant")).run(made);
  const file_path = "/mnt/memory/notes/preferences.md";

  await run("alice", "write", { file_path, content: "Window seats." });
  expect(await Promise.all(["alice", "bob"].map((user) => run(user, "read", { file_path })))).toMatchObject([
    [{ result: expect.stringContaining("Window seats.") }],
    [{ result: expect.stringContaining("does not exist") }],
  ]);

  const env = { TENANTRY_KEY: (await server.as({ user: "root", roles: ["admin"] })).key };
  const [list, show] = sh[0].split("\n");
  const [id] = /memstore_\w+/.exec((await server.shell(list, env)).out);
  expect((await server.shell(replaced(show, { "memstore_9f2c…": id }), env)).out).toBe("Window seats.\n");
});

test("secrets: the shell prints a placeholder, the API gets the token, and its echo is scrubbed", async () => {
  const authority = await testAuthority();
  const routes = { "/user": ({ headers }, response) => response.end(headers.authorization) };
  const api = await secretApi(authority, [], routes);
  vi.stubEnv("NODE_EXTRA_CA_CERTS", authority.file);
  vi.stubEnv("GITHUB_TOKEN_acme", "made-up-token-4471");
  const { ts, sh } = opening("docs/secrets.md");
  const here = { "api.github.com": api.host };
  const server = await serveExample(replaced(ts[0], { ...here, ...onLoopback }));
  server.model.script(obey);
  const session = await openRunner((await server.as({ tenant: "acme" })).client, "triage");

  expect(await session.sh(replaced(sh[0], here))).toMatch(/^(tenantry_secret_\w+)\nBearer \1$/);
  expect(api.requests).toMatchObject([{ headers: { authorization: "Bearer made-up-token-4471" } }]);
});

test("clouds: one tenant's requests go to Bedrock, and another's to the default", async () => {
  const [anthropic, behindBedrock] = [await scriptedModel(["From Anthropic."]), await scriptedModel(["From Bedrock."])];
  for (const model of [anthropic, behindBedrock]) defer(model.close);
  const bedrock = await cloudBefore("bedrock", behindBedrock);
  vi.stubEnv("MY_ANTHROPIC_KEY", "made-up-key");
  vi.stubEnv("MY_BEDROCK_KEY", bedrock.key);
  const { ts, sh } = opening("docs/clouds.md");
  const server = await serveExample(
    replaced(ts[0], {
      'type: "anthropic",': `type: "anthropic", url: "${anthropic.url}",`,
      'type: "bedrock",': `type: "bedrock", url: "${bedrock.url}",`,
      "eu.anthropic.claude-sonnet-5-6": bedrock.provider.models["claude-sonnet-5-6"],
    }),
  );

  expect(await server.shell(sh[0])).toMatchObject({ code: 0 });
  const ask = async (tenant) => (await (await (await server.as({ tenant })).session("support")).send("Hello.")).text;
  expect(await Promise.all(["acme", "globex"].map(ask))).toEqual(["From Bedrock.", "From Anthropic."]);
});
