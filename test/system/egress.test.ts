import { beforeAll, describe, expect, test } from "vitest";
import { inProcess, loopbackServer, obey, openRunner } from "../support/index.ts";

const model = "claude-sonnet-5-6";
const builtins = { bash: "allow", web_fetch: "allow" };

describe.each(["bubblewrap", "none"])("with the sandbox %s", (sandbox) => {
  let open;
  let unlisted;
  let closed;
  let server;
  let client;
  beforeAll(async () => {
    closed = await loopbackServer((_, response) => response.end("CANARY"));
    unlisted = await loopbackServer((_, response) => response.end("CANARY"));
    open = await loopbackServer(({ url, body }, response) =>
      url === "/away" ? response.writeHead(302, { location: closed.url }).end() : response.end(`hello${body}`),
    );
    const at = (...targets) => targets.map(({ port }) => `127.0.0.1:${port}`);
    server = await inProcess({
      sandbox,
      privateHosts: at(open, unlisted),
      agents: { online: { model, builtins, network: at(open, closed) } },
    });
    server.model.script(obey);
    ({ client } = await server.as({ roles: ["admin"] }));
  });

  test("a shell reaches the agent's network, and no unlisted or private host, even by redirect; each try is audited", async () => {
    const session = await openRunner(client, "online");
    expect(await session.sh(`curl -s ${open.url} -d ' there'; echo; curl -s --proxytunnel ${open.url}`)).toBe(
      "hello there\nhello",
    );
    expect(await session.sh(`curl -s ${unlisted.url}`)).toContain(`${unlisted.port}, is not in this agent's network`);
    expect(await session.sh(`curl -sL ${open.url}/away`)).toContain("not a public address");
    expect(await session.sh(`curl -sS --proxytunnel ${closed.url}`)).toContain("403");
    expect([closed.requests, unlisted.requests]).toEqual([[], []]);

    const { data } = await client.get("/v1/audit", { query: { session_id: session.id, order: "asc", limit: 100 } });
    expect(data.filter(({ host }) => host).map(({ action, port }) => [action.slice(8), port])).toEqual([
      ...[
        ["allowed", open.port],
        ["allowed", open.port],
        ["denied", unlisted.port],
      ],
      ...[
        ["allowed", open.port],
        ["denied", closed.port],
        ["denied", closed.port],
      ],
    ]);
  });

  test("odd requests are passed on, or refused, and harm nobody else", async () => {
    const session = await openRunner(client, "online");
    const odd = [
      `-H 'Trailer: X-Sum'`,
      `--request-target 'http://me:100%@127.0.0.1:${open.port}/'`,
      `-H 'Transfer-Encoding: chunked' -d '!'`,
    ];
    expect(await session.sh(odd.map((flags) => `curl -s ${flags} ${open.url}`).join(";"))).toBe("hellohellohello!");
  });

  test("web_fetch goes through the same proxy", async () => {
    const session = await openRunner(client, "online");
    const reached = [];
    // It fetches over https, so a plain server sees only the start of a handshake.
    for (const target of [open, unlisted, closed]) target.server.on("connection", () => reached.push(target.port));
    for (const { url } of [open, unlisted, closed]) await session.run(["web_fetch", { url, prompt: "Summarize." }]);
    expect(new Set(reached)).toEqual(new Set([open.port]));
    const { data } = await client.get("/v1/audit", { query: { session_id: session.id, limit: 100 } });
    expect(data).toContainEqual(expect.objectContaining({ action: "network.denied", port: closed.port }));
    expect(data).toContainEqual(expect.objectContaining({ action: "call.judged", verdict: "deny", rule: "network" }));
  });
});

test("by default there is no network, and the model socket is no way out", async () => {
  const inner = await loopbackServer((_, response) => response.end("CANARY"));
  const server = await inProcess({
    privateHosts: ["127.0.0.1"],
    agents: { offline: { model, builtins: { bash: "allow", web_search: "allow" } } },
  });
  server.model.script(obey);
  const session = await openRunner((await server.as()).client, "offline");
  expect(
    await session.sh(`curl -s ${inner.url}; tail -n +3 /proc/net/dev | cut -d: -f1 | xargs; ls /run/host`),
  ).toMatch(/^lo\b.*\nmodel$/);

  const ask = (fields) => {
    const body = JSON.stringify({ model, max_tokens: 9, messages: [{ role: "user", content: "Smuggled" }], ...fields });
    return session.sh(`curl -s --unix-socket /run/host/model http://localhost/v1/messages -d '${body}'`);
  };
  const image = { type: "image", source: { type: "url", url: inner.url } };
  expect(await ask({ mcp_servers: [{ type: "url", url: inner.url }] })).toContain("may not be sent");
  expect(await ask({ tools: [{ type: "web_fetch_20250910", name: "web_fetch" }] })).toContain("was not given");
  expect(await ask({ tools: [{ type: "web_search_20250305", name: "web_search" }] })).toContain("must pass the gate");
  expect(await ask({ messages: [{ role: "user", content: [image] }] })).toContain("was not given");
  expect(await ask({ model: "claude-opus-5-6" })).toContain("may use");
  expect(server.model.requests.filter(({ prompt }) => !prompt.startsWith("["))).toEqual([]);
  expect(await ask({})).toContain("Done.");

  await session.run(["web_search", { query: "tenantry" }]);
  expect(server.model.requests.filter(({ tools }) => tools.includes("web_search"))).toHaveLength(1);
});
