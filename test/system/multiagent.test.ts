import { expect, test, vi } from "vitest";
import { inProcess, openRunner } from "../support/index.ts";
import { delegate, obeyAll } from "../support/roster.ts";
import { secretApi, testAuthority } from "../support/secret-api.ts";

const model = "claude-sonnet-5-6";

test("a member's shell has the session's secrets and folders, though its coordinator has no shell", async () => {
  const [authority, value] = [await testAuthority(), "made-up-key-4471"];
  const api = await secretApi(authority, [value]);
  vi.stubEnv("NODE_EXTRA_CA_CERTS", authority.file);
  const network = [api.host];
  const server = await inProcess({
    privateHosts: network,
    agents: {
      lead: { model, members: ["caller"], network, secrets: { API_KEY: { value, hosts: network } } },
      caller: { model, builtins: { bash: "allow" }, network: ["*"] },
    },
  });
  server.model.script(obeyAll);
  const { client } = await server.as();
  const session = await openRunner(client, "lead");
  const command = `curl -sS ${api.url} -H "Authorization: Bearer $API_KEY" | tee /mnt/session/outputs/answer.txt
    curl -sS http://127.0.0.1:${new URL(server.url).port} --noproxy ""`;
  const { text } = await session.turn(["bash", { command: "echo Ran" }], delegate("caller", ["bash", { command }]));
  expect(text).toMatch(/No such tool.*Welcome.*not in this agent's network/s);
  expect((await client.beta.files.list({ scope_id: session.id })).data).toMatchObject([{ filename: "answer.txt" }]);
});
