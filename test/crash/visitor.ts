// A customer whose calls wait in the background, and a manager who decides them and now and then steps in.
import { expect } from "vitest";
import { message, until } from "../support/index.ts";
import { clientsOf } from "./insist.ts";
import { seeded } from "./random.ts";

const NOTICE = "<server-notice>";
const TOOLS = ["refund", "credit"];

export const isVisitors = ({ tools }) => tools.includes("mcp__team__ask_for_person");

export function visitorScript({ prompt, results }) {
  if (!prompt.startsWith("pay ") || results.length > 0) return { text: "Fine.", chunkDelayMs: 4 };
  const input = (tool) => ({ order: `${prompt.slice(4)}-${tool}`, ms: seeded(`${prompt} ${tool}`)(500), ask: true });
  return { calls: TOOLS.map((tool) => ({ tool, input: input(tool) })) };
}

export async function startVisitor(keys: { customer: string; manager: string }, urls: string[]) {
  let [talking, abandoned] = [true, false];
  const [customer, manager] = [keys.customer, keys.manager].map((key) => clientsOf(key, urls, () => abandoned).insist);
  const { id } = await customer(({ beta }) => beta.sessions.create({ agent: "desk", environment_id: "default" }));
  let requests = 0;
  const post = (who, path: string, body = {}) => {
    const headers = { "Idempotency-Key": `${id} ${++requests}` };
    return who((client) => client.post(path, { body, headers }));
  };
  const say = (text: string) => post(customer, `/v1/sessions/${id}/events`, { events: [message(text)] });
  const handoff = (action: string, body = {}) => post(manager, `/v1/sessions/${id}/handoff/${action}`, body);
  const idle = () =>
    until(async () => (await customer(({ beta }) => beta.sessions.retrieve(id))).status === "idle", 180_000);
  const [decided, inPerson] = [new Map(), []];

  async function round(name: string, stepsIn: boolean) {
    await say(`pay ${name}`);
    await idle();
    await say(`Any news of ${name}?`);
    if (stepsIn) await handoff("take");
    const { data } = await manager((client) => client.get("/v1/approvals", { query: { status: "pending" } }));
    for (const { id: approval, input } of data) {
      const result = seeded(input.order)(4) === 0 ? "deny" : "allow";
      await post(manager, `/v1/approvals/${approval}`, { result });
      decided.set(input.order, { approval, result });
    }
    if (stepsIn) {
      await say(`aside ${name}.`);
      await handoff("messages", { text: `in person ${name}.` });
      inPerson.push(name);
      await handoff("return");
    }
    await idle();
  }
  const talk = (async () => {
    for (let n = 0; talking || n < 2; n++) await round(`v${n}`, n % 2 === 1);
  })();
  // `finish` reports it.
  talk.catch(() => {});

  return {
    abandon() {
      [talking, abandoned] = [false, true];
    },
    /** Checks what the model heard last against what really ran. Gives counts of what the run exercised. */
    async finish(effects, lastRequest) {
      talking = false;
      await talk;
      await say("Bye.");
      await idle();
      const stored = [];
      for await (const event of clientsOf(keys.customer, urls).client().beta.sessions.events.list(id, { limit: 1000 }))
        stored.push(event);
      const blocks = lastRequest().messages.flatMap(({ content }) => content);
      const heard = blocks.flatMap(({ text }) => (text?.startsWith(NOTICE) ? text.split("\n") : []));
      const linesWith = (text: string) => heard.filter((line) => line.includes(text));

      let unknown = 0;
      for (const [order, { approval, result }] of decided) {
        const runs = effects().filter((effect) => effect.order === order);
        const ends = stored.filter((event) => event.mcp_tool_use_id === approval);
        const { call_id } = stored.find((event) => event.id === approval);
        expect([ends.length, linesWith(call_id).length], `the results and notices of ${order}`).toEqual([1, 1]);
        expect(new Set(runs.map((run) => run.id)).size, `ids of ${order}`).toBeLessThan(2);
        const [{ outcome }, once] = [ends[0], order.endsWith("refund")];
        if (once) expect(runs.length, `runs of ${order}`).toBeLessThan(2);
        if (result === "deny") expect([outcome, runs], order).toEqual(["denied", []]);
        else if (outcome === "unknown" && once) unknown++;
        else expect([runs.length > 0, linesWith(`${order} done`).length], `${order} was allowed`).toEqual([true, 1]);
      }
      for (const name of inPerson) {
        expect(linesWith(`aside ${name}.`), name).toEqual([expect.stringContaining("The user wrote")]);
        expect(linesWith(`in person ${name}.`), name).toEqual([
          expect.stringContaining('"max", a person of your team'),
        ]);
      }
      let taken = false;
      for (const { handoff: change, type, event_id } of stored) {
        if (change) taken = change.status === "taken";
        expect(taken && type === "session.status_running" && Boolean(event_id), "a turn began under a person").toBe(
          false,
        );
      }
      return { inBackground: decided.size, unknownInBackground: unknown, handoffs: inPerson.length };
    },
  };
}
