import { expect, test } from "vitest";
import { inProcess, say } from "../support/index.ts";

test("a worker that is full of one user's long-running sessions serves the tenant's other users", async () => {
  const agents = { long: { model: "claude-sonnet-5-6", lifecycle: "long-running" } };
  const server = await inProcess({ agents }, { TENANTRY_CAPACITY: "1" });
  server.model.script(["For Ann.", "For Bob."]);
  for (const user of ["Ann", "Bob"]) {
    const { client } = await server.as({ user });
    const { id } = await client.beta.sessions.create({ agent: "long", environment_id: "default" });
    expect(JSON.stringify(await say(client, id, "Hi"))).toContain(`For ${user}.`);
  }
});
