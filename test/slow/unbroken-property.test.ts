// Conversations drawn at random from batches, decisions, interrupts and kills. UNBROKEN_RUNS asks for more of them.
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineTool } from "../../src/index.ts";
import { asleep, cliProcesses, decide, faultsIn, inProcess, message, openSession, until } from "../support/index.ts";

const RUNS = Number(process.env.UNBROKEN_RUNS ?? 6);

const call = fc.constantFrom("free", "allow", "edit", "deny", "interrupt", "kill");
const step = fc.record({
  calls: fc.array(call, { minLength: 1, maxLength: 3 }),
  text: fc.boolean(),
  /** What befalls the request that this step answers. */
  mishap: fc.constantFrom(undefined, "kill", undefined, "interrupt", undefined),
});
// At most three kills in a turn, since it is given up at the fifth.
const kills = (steps) => steps.flatMap(({ calls, mishap }) => [...calls, mishap]).filter((x) => x === "kill").length;
const turn = fc.array(step, { minLength: 1, maxLength: 2 }).filter((steps) => kills(steps) < 4);

const killProcess = () => {
  for (const pid of cliProcesses(process.pid)) process.kill(pid, "SIGKILL");
};
const tool = (approval) =>
  defineTool({
    description: "Acts.",
    input: z.object({ step: z.number(), fate: z.string(), amount: z.number() }),
    approval,
    run({ fate, amount }) {
      if (fate === "kill") killProcess();
      return `did ${amount}`;
    },
  });

test("whatever pauses a conversation, no request is refused, and each extends the last", {
  timeout: 90_000 + RUNS * 15_000,
}, async () => {
  const tools = { free: tool(undefined), asks: tool({ editable: ["amount"] }) };
  const server = await inProcess(
    { agents: { agent: { model: "claude-sonnet-5-6", tools, sleepAfter: "0s" } } },
    { TENANTRY_SPARES: "0" },
  );
  const { client } = await server.as();
  const seen = new Set();

  async function play(session, steps) {
    const interrupt = () => session.post({ type: "user.interrupt" });
    const befallen = new Set();
    server.model.script(async ({ results }) => {
      const at = (results.at(-1)?.input.step ?? -1) + 1;
      if (!steps[at]) return "Done.";
      const { calls, text, mishap } = steps[at];
      if (mishap && !befallen.has(at)) {
        befallen.add(at);
        seen.add(`${mishap} a request`);
        await (mishap === "kill" ? killProcess() : interrupt());
        return { text: "Too late.", delayMs: 60_000 };
      }
      return {
        text: text ? "Let me." : undefined,
        calls: calls.map((fate) => ({
          tool: fate === "free" || fate === "kill" ? "free" : "asks",
          input: { step: at, fate, amount: 500 },
        })),
      };
    });

    const idles = () => session.events("session.status_idle");
    /** Does something to the session once it has no process, and gives the stop reason that follows. */
    const after = async (act) => {
      await asleep(server.databaseUrl, session.id);
      const before = (await idles()).length;
      await act();
      return (await until(async () => (await idles())[before])).stop_reason;
    };
    let stop = await after(() => session.post(message(`Go on, ${session.id}`)));
    while (stop.type === "requires_action") {
      const [id] = stop.event_ids;
      const { fate } = (await client.get(`/v1/approvals/${id}`)).input;
      seen.add(fate);
      const decision = { allow: {}, edit: { input: { amount: 300 } }, deny: { result: "deny" } }[fate];
      stop = await after(() => (decision ? decide(client, id, { result: "allow", ...decision }) : interrupt()));
    }
    expect(stop.type).toBe("end_turn");
  }

  await fc.assert(
    fc.asyncProperty(fc.array(turn, { minLength: 1, maxLength: 2 }), async (turns) => {
      server.model.requests.length = 0;
      const session = await openSession(client, "agent");
      // The last turn makes no call: it sends back all that came before.
      for (const steps of [...turns, []]) await play(session, steps);
      if (server.model.requests.some(({ results }) => results.some(({ input }) => input.fate === "kill")))
        seen.add("kill");
      expect(faultsIn(server.model.requests)).toEqual([]);
    }),
    { seed: 11, numRuns: RUNS, endOnFailure: true },
  );
  expect(seen).toEqual(
    new Set(["allow", "edit", "deny", "interrupt", "kill", "kill a request", "interrupt a request"]),
  );
});
