import { beforeAll, beforeEach, expect, test, vi } from "vitest";
import { filesHolding, tablesHolding } from "../support/everything-stored.ts";
import { inProcess, obey, openRunner, query } from "../support/index.ts";
import { sdkServer } from "../support/mcp-server.ts";
import { secretApi, testAuthority, variable } from "../support/secret-api.ts";

const model = "claude-sonnet-5-6";
const [KEY, NEXT, ACME] = ["made-up/Key+4471", "made-up-next-4471", "made-up-acme-4471"];
const PLACEHOLDER = /^tenantry_secret_[\da-f]{32}$/;
const builtins = { bash: "allow", web_fetch: "allow" };
const mail = {
  description: "Mails.",
  input: { type: "object" },
  credentials: ["https://mail.test"],
  run: () => "Sent.",
};
let authority;
let api;
let other;
let crm;
let mirror;
let server;
let admin;
let vaults;

beforeAll(async () => {
  authority = await testAuthority();
  api = await secretApi(authority, [KEY, NEXT, ACME]);
  other = await secretApi(authority, [KEY, ACME]);
  crm = await sdkServer([{ name: "find", inputSchema: { type: "object" } }]);
  const value = ({ tenant }) => (tenant.id === "broken" ? Promise.reject(new Error(ACME)) : { acme: ACME }[tenant.id]);
  const mirrorCa = await testAuthority();
  mirror = await secretApi(mirrorCa, [KEY]);
  server = await inProcess({
    registries: { pip: `${mirror.url}/simple`, ca: mirrorCa.certificate },
    privateHosts: ["127.0.0.1"],
    agents: {
      caller: { model, builtins, network: [api.host] },
      own: { model, builtins, network: [api.host, other.host], secrets: { API_KEY: { value, hosts: [api.host] } } },
      installer: { model, builtins: { bash: "allow" }, packages: { allowPackageManagers: true } },
      sales: { model, tools: { mail }, mcp: { crm: { url: crm.url, tools: "allow" } } },
    },
  });
  server.model.script(obey);
  ({ client: admin } = await server.as({ tenant: "acme", roles: ["admin"] }));
  ({ vaults } = admin.beta);
});

beforeEach(() => void vi.stubEnv("NODE_EXTRA_CA_CERTS", authority.file));

async function vaultWith(...credentials) {
  const { id } = await vaults.create({ display_name: "Keys" });
  return { id, made: await Promise.all(credentials.map((body) => vaults.credentials.create(id, body))) };
}

const curl = (url: string, name = "API_KEY") => `curl -sS ${url} -H "Authorization: Bearer $${name}"`;
const lines = async (session, ...commands) => (await session.sh(commands.join("; echo; "))).split(/\n+/);

test("a shell calls an API with a secret that it cannot print", async () => {
  const vault = await vaultWith(variable("API_KEY", `\uFEFF${KEY}\r\n`), variable("ANTHROPIC_API_KEY", NEXT));
  const session = await openRunner(admin, "caller", { vault_ids: [vault.id] });
  const python = `import os, urllib.request as r; print(r.urlopen(r.Request('${api.url}', headers={'Authorization': 'Bearer ' + os.environ['API_KEY']})).read().decode())`;
  const [placeholder, ...answers] = await lines(
    session,
    "echo $API_KEY",
    curl(api.url),
    curl(api.url, "ANTHROPIC_API_KEY"),
    `curl -sS -u me:$API_KEY ${api.url}`,
    `python3 -c "${python}"`,
    `${curl(`${api.url}/echo`)} -d "key=$API_KEY"`,
    `${curl(other.url)} 2>&1`,
    `git ls-remote https://me:$API_KEY@${api.host}/repo 2>&1 | grep -c certificate`,
    "cat /proc/*/environ /run/secrets/* 2>/dev/null | grep -ac -e made-[u]p -e PRIVATE.KEY; true",
  );
  expect(placeholder).toMatch(PLACEHOLDER);
  expect(answers).toEqual([
    ...Array(4).fill("Welcome."),
    expect.stringMatching(
      `^{"authorization":"Bearer ${placeholder}","base64":"QmVhcmVyI${placeholder}=","body":"key=${placeholder}"}$`,
    ),
    expect.stringContaining("403"),
    "0",
    "0",
  ]);
  expect(api.requests[4].body).toBe(`key=${encodeURIComponent(KEY)}`);
  expect(api.requests.at(-1).headers.authorization).toBe(`Basic ${btoa(`me:${KEY}`)}`);
  expect(other.requests).toEqual([]);

  await session.run(["web_fetch", { url: `${api.url}/fetched`, prompt: "Summarize." }]);
  expect(api.requests.at(-1).url).toBe("/fetched");

  const { data } = await admin.get("/v1/audit", { query: { action: "secret.used", order: "asc" } });
  expect(data).toMatchObject(
    vault.made.map(({ id, auth }) => ({
      credential_id: id,
      secret_name: auth.secret_name,
      host: "127.0.0.1",
      port: api.port,
    })),
  );
  const metrics = await (await fetch(`${server.url}/metrics`, { headers: { "x-api-key": server.operatorKey } })).text();
  expect(metrics).toMatch(/^tenantry_secrets_total\{outcome="scrubbed"\} 5$/m);
  expect(await tablesHolding((sql) => query(server.databaseUrl, sql), "made-up")).toEqual([]);
  expect(filesHolding(server.data, "made-up")).toEqual([]);
  expect(JSON.stringify(server.model.requests)).not.toContain("made-up");
});

test("a change to a credential or to the vaults bites at the next request, and a placeholder outlasts its process", async () => {
  const [first, second] = [await vaultWith(variable("API_KEY", KEY)), await vaultWith(variable("API_KEY", ACME))];
  const session = await openRunner(admin, "caller", { vault_ids: [first.id, second.id] });
  const [{ id }, vault_id] = [first.made[0], first.id];
  const update = (more) => vaults.credentials.update(id, { vault_id, auth: { type: "environment_variable", ...more } });
  const sent = async () => {
    await session.sh(curl(api.url));
    return api.requests.at(-1).headers.authorization.slice("Bearer ".length);
  };
  const placeholder = await session.sh("touch /tmp/same-process; echo $API_KEY");
  expect(await sent()).toBe(KEY);
  await update({ secret_value: NEXT });
  expect(await sent()).toBe(NEXT);
  await update({ networking: { type: "limited", allowed_hosts: ["*.example.com"] } });
  expect(await sent()).toBe(placeholder);
  await vaults.credentials.archive(id, { vault_id });
  expect(await sent()).toBe(ACME);
  expect(await session.sh("ls /tmp/same-process")).toBe("/tmp/same-process");

  const third = await vaultWith(variable("API_KEY", KEY), variable("MORE", NEXT));
  await admin.beta.sessions.update(session.id, { vault_ids: [third.id] });
  expect(await lines(session, "ls /tmp | grep -c same", "echo $API_KEY", curl(api.url, "MORE"))).toEqual([
    "0",
    placeholder,
    "Welcome.",
  ]);
  const stranger = await openRunner(admin, "caller", { vault_ids: [third.id] });
  expect(await stranger.sh(curl(api.url).replace("$API_KEY", placeholder))).toBe("Wrong key.");
});

test("the config gives each tenant its own, for its hosts alone, and other hosts' certificates still verify", async () => {
  const asks = async (tenant) =>
    lines(await openRunner((await server.as({ tenant })).client, "own"), curl(api.url), curl(other.url));
  expect(await Promise.all(["acme", "globex", "broken"].map(asks))).toEqual([
    ["Welcome.", "Wrong key."],
    ["Wrong key.", "Wrong key."],
    [
      "The config's function agents.own.secrets.API_KEY.value threw an error, which is in the server's log.",
      "Wrong key.",
    ],
  ]);
});

test("a registry outside the agent's network gets no secret, and pip still trusts its authority", async () => {
  const vault = await vaultWith(variable("API_KEY", KEY, { networking: { type: "unrestricted" } }));
  const session = await openRunner(admin, "installer", { vault_ids: [vault.id] });
  expect(await session.sh(`${curl(mirror.url)} --cacert $PIP_CERT`)).toBe("Wrong key.");
  expect(mirror.requests[0].headers.authorization.slice("Bearer ".length)).toMatch(PLACEHOLDER);
});

test("a credential is created and changed as in Managed Agents, and never given back", async () => {
  const { id: vault_id, made } = await vaultWith(
    variable("BOTH", KEY),
    variable("HEADER", KEY, { injection_location: { header: true }, networking: { type: "unrestricted" } }),
  );
  const { secret_value: _, ...shown } = variable("BOTH", KEY).auth;
  expect(made[0].auth).toEqual({ ...shown, injection_location: { header: true, body: true } });
  expect(made[1].auth.injection_location).toEqual({ header: true, body: false });
  const update = (auth) => vaults.credentials.update(made[0].id, { vault_id, auth: { type: shown.type, ...auth } });
  expect((await update({ injection_location: { header: false }, networking: null, secret_value: null })).auth).toEqual({
    ...shown,
    injection_location: { header: false, body: true },
  });

  const create = (...given) => vaults.credentials.create(vault_id, variable(...given));
  const hosts = (...allowed_hosts) => ({ networking: { type: "limited", allowed_hosts } });
  for (const [attempt, said] of [
    [() => create("BOTH", KEY), /^409.*secret_name/],
    [() => create("LD_PRELOAD", KEY), /^400.*secret_name.*steers/],
    [() => create("A", " \n"), /^400.*secret_value.*blank/],
    [() => create("A", KEY, hosts("https://a.test")), /^400.*no scheme/],
    [() => create("A", KEY, hosts("*")), /^400.*no scheme/],
    [() => create("A", KEY, { injection_location: {} }), /^400.*nowhere/],
    [() => update({ injection_location: { body: false } }), /^400.*nowhere/],
    [() => update({ secret_name: "OTHER" }), /^400.*secret_name/],
    [() => update({ type: "static_bearer" }), /^400.*change its type/],
    [() => vaults.credentials.create("me", variable("A", KEY)), /^400.*put it in a vault/],
  ])
    await expect(attempt()).rejects.toThrow(said);
});

test("a session with too many secrets is told the limit", async () => {
  const full = (prefix) => vaultWith(...Array.from({ length: 17 }, (_, at) => variable(`${prefix}${at}`, KEY)));
  const vault_ids = (await Promise.all([..."ABC"].map(full))).map(({ id }) => id);
  const session = await openRunner(admin, "caller", { vault_ids });
  await session.turn(["bash", { command: "true" }]);
  expect((await session.nth("session.error")).error.message).toContain("51 secrets for its shell, and the limit is 50");
});

test("an admin alone changes a live session's vaults, and its MCP server is opened again with the new token", async () => {
  const withToken = (token, mcp_server_url = crm.url) =>
    vaultWith({ auth: { type: "static_bearer", mcp_server_url, token } });
  const [first, second] = [await withToken("first-token"), await withToken("second-token")];
  const { client: ann } = await server.as({ tenant: "acme", user: "ann" });
  const session = await openRunner(ann, "sales");
  const change = (vault_ids, as = admin) => as.beta.sessions.update(session.id, { vault_ids });
  const mcpSessions = new Set();
  for (const [vault_ids, token] of [
    [[first.id], "Bearer first-token"],
    [[second.id, first.id], "Bearer second-token"],
    [[], undefined],
  ]) {
    expect(await change(vault_ids)).toMatchObject({ vault_ids });
    await session.run(["mcp__crm__find", {}]);
    const { headers } = crm.requests.findLast(({ body }) => body.includes("tools/call"));
    expect(headers.authorization).toBe(token);
    mcpSessions.add(headers["mcp-session-id"]);
  }
  expect(mcpSessions.size).toBe(3);
  expect(await session.events("session.updated")).toHaveLength(3);

  expect((await session.turn(["mail", {}])).stopReason).toBe("requires_action");
  await change([(await withToken("mail-token", "https://mail.test")).id]);
  expect(await session.nth("agent.mcp_tool_result", 4)).toMatchObject({ content: [{ text: "Sent." }] });

  const { client: rival } = await server.as({ tenant: "globex", roles: ["admin"] });
  await vaults.archive(first.id);
  await expect(change([second.id], ann)).rejects.toThrow(/^403/);
  await expect(change([first.id])).rejects.toThrow(/^400.*archived/);
  await expect(change([(await rival.beta.vaults.create({ display_name: "Theirs" })).id])).rejects.toThrow(/^404/);
});
