// If a new SDK fails the first test, leave its new text out in src/harness/trim/, or list it in docs/requests.md and run vitest -u.
import { beforeAll, expect, test } from "vitest";
import { faultsIn, inProcess, query, say } from "./support/index.ts";
import { expectOnlyKnownText, plainAndFullAgents } from "./support/sdk-text.ts";

let server;
beforeAll(async () => {
  const agents = plainAndFullAgents();
  const rules = [({ agent }) => (agent === "strict" ? { deny: "Not today." } : undefined)];
  server = await inProcess({ agents: { ...agents, strict: agents.plain }, rules });
});

test("the model gets no text of the SDK's but what the manual lists", () => expectOnlyKnownText(server));

test("the model is told a denial's reason, and nothing of a hook's error", async () => {
  server.model.script([{ calls: [{ tool: "look", input: {} }] }, "Done.", "Again."]);
  const session = await (await server.as()).session("strict");
  await session.send("Look");
  expect(server.model.requests.at(-1).results).toMatchObject([{ isError: true, text: "Not today." }]);
  await session.send("More");
  expect(JSON.stringify(server.model.requests.at(-1).body)).not.toContain("hook error");
});

test("a session from before that, and its fork, go on with the text that their thinking was signed over", async () => {
  server.model.requests.length = 0;
  server.model.script([{ calls: [{ tool: "look", input: {} }] }, "Done.", "Again."]);
  const { client, session } = await server.as();
  const { id } = await session("plain");
  // As a gateway of an earlier release leaves it, even after the migration.
  await query(server.databaseUrl, `update tenantry.sessions set trimmed = default where id = '${id}'`);
  await say(client, id, "Look");
  await say(client, (await client.post(`/v1/sessions/${id}/fork`)).id, "More");

  expect(faultsIn(server.model.requests)).toEqual([]);
  const { body } = server.model.requests[2];
  expect(JSON.stringify(body)).toMatch(
    /billing-header.*You are a Claude agent.*git repository.*"More".*Environment update/,
  );
});

test("by default no request is recorded, and an admin is told how to turn that on", async () => {
  const [{ id }] = await query(server.databaseUrl, "select session_id as id from tenantry.model_requests limit 1");
  expect(await query(server.databaseUrl, "select from tenantry.recorded_requests")).toEqual([]);
  const { client } = await server.as({ user: "max", roles: ["admin"] });
  for (const path of ["requests", "requests/1"])
    await expect(client.get(`/v1/sessions/${id}/${path}`)).rejects.toThrow(/409 .*set recordRequests: true/);
});
