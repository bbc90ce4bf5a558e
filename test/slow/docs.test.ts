import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { blocksOf, userProject } from "../support/docs.ts";
import { addUser, allAsleep, decide, faultsIn, openSession, openShop, say, toTurn } from "../support/index.ts";

test("the README's refund outlives a killed server, runs once as edited, and its conversation stays unbroken", async () => {
  const project = userProject();
  writeFileSync(join(project, "readme.ts"), blocksOf("README.md", "ts")[0]);
  const config = join(project, "watched.config.ts");
  writeFileSync(
    config,
    `import { appendFileSync } from "node:fs";
    import config from "./readme.ts";
    const { support } = config.agents;
    const { run } = support.tools.refund;
    support.sleepAfter = "100ms";
    support.tools.refund.run = (input, call) => {
      appendFileSync(process.env.EFFECTS_FILE, JSON.stringify(input) + "\\n");
      return run(input, call);
    };
    export default { ...config, sandbox: "none" };`,
  );
  const script = [{ calls: [{ tool: "refund", input: { order: "A-1", amount: 500 } }] }, "Done.", "$300.", "Bye."];
  const { server, client, model, effects } = await openShop({ config, script });
  const session = await openSession(client, "support");
  expect(toTurn(await say(client, session.id, "Refund $500 of A-1.")).stopReason).toBe("requires_action");
  await server.kill("SIGKILL");
  await server.restart();

  const manager = await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] });
  await decide(manager.client, (await session.waiting())[0], { result: "allow", input: { amount: 300 } });
  await session.nth("session.status_idle", 2);
  for (const text of ["How much?", "Thanks."]) {
    await allAsleep(server);
    await say(client, session.id, text);
  }

  expect(effects()).toEqual([{ order: "A-1", amount: 300 }]);
  expect(await session.texts()).toEqual(script.slice(1));
  expect(model.requests[1].results[0].text).toContain("Refunded $300 on A-1 at acme.");
  expect(faultsIn(model.requests)).toEqual([]);
  expect(JSON.stringify(model.requests[3].messages).match(/"signature"/g)).toHaveLength(3);
});
