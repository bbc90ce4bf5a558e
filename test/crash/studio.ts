// A coordinator whose member uses a package, a secret and a memory store, and waits for an approval inside its thread.
import { expect } from "vitest";
import { message, toTurn, until } from "../support/index.ts";
import { contentsOf, everyItem, versionsOf } from "../support/memory.ts";
import { SECRET } from "../support/suppliers.ts";
import { delegate, plan, threadsOf } from "../support/threads.ts";
import { clientsOf } from "./insist.ts";
import { UNKNOWN } from "./invariants.ts";
import { seeded } from "./random.ts";

/** With no database, the proxy can neither record a connection nor read a secret, and refuses. */
const PROXY_REFUSED = /tunnel 502|returned error: 503/;

export const isStudios = ({ prompt }) => /^(studio|clerk)-\w+: /.test(prompt);

export async function startStudio(keys: { customer: string; admin: string }, urls: string[], api) {
  let [talking, abandoned] = [true, false];
  const { insist } = clientsOf(keys.customer, urls, () => abandoned);
  const { id } = await insist(({ beta }) => beta.sessions.create({ agent: "studio", environment_id: "default" }));
  const post = (path: string, key: string, body) =>
    insist((client) => client.post(path, { body, headers: { "Idempotency-Key": `${id} ${key}` } }));
  const shell = (order: string) => [
    "bash",
    {
      description: order,
      command: `python3 -c 'import tally' && curl -sSf -w 'tunnel %{http_connect}' '${api.url}/ship?${order}' -H "Authorization: Bearer $API_KEY" &&
        echo ${order} > /mnt/memory/notes/${order}.md && echo ' ${order} done'`,
    },
  ];

  async function turn(name: string, ...steps) {
    await post(`/v1/sessions/${id}/events`, name, { events: [message(plan(name, ...steps))] });
    await until(async () => {
      if ((await insist(({ beta }) => beta.sessions.retrieve(id))).status !== "idle") return false;
      const { data } = await insist((client) => client.get("/v1/approvals", { query: { status: "pending" } }));
      for (const approval of data) await post(`/v1/approvals/${approval.id}`, approval.id, { result: "allow" });
      return data.length === 0;
    }, 180_000);
  }
  function round(n: number) {
    const refund = ["refund", { order: `t${n}-refund`, ms: seeded(`t${n}`)(200), ask: true }];
    return turn(`studio-${n}`, [delegate("clerk", `clerk-${n}`, [shell(`t${n}-a`)], [refund, shell(`t${n}-b`)])]);
  }
  // Kills come too fast for an install to finish between two. Each new worker still has to fetch it.
  await turn("studio-install");
  let rounds = 0;
  const talk = (async () => {
    while (talking) await round(rounds++);
    // One that no kill can hit.
    await round(rounds++);
  })();
  // `finish` reports it.
  talk.catch(() => {});

  return {
    abandon() {
      [talking, abandoned] = [false, true];
    },
    /** Checks what each thread was told against what really ran and what the store holds. */
    async finish(effects, databaseFailed: boolean) {
      talking = false;
      await talk;
      const admin = clientsOf(keys.admin, urls).client();
      const [primary, ...threads] = await threadsOf(admin, id);
      const givenUp = primary.events.filter(({ error }) => error && error.retry_status.type !== "retrying");
      for (const { error } of givenUp) expect(error.message).toMatch(/crashed|stored files.*cannot be read/);
      const reports = primary.events.filter(({ type }) => type === "agent.thread_message_received");
      expect(threads.length, "threads").toBeLessThanOrEqual(rounds);
      const log = primary.events.map(({ type, content }) => `${type} ${content?.[0]?.text ?? ""}`).join("\n");
      expect(rounds - reports.length, `tasks with no report, in:\n${log}`).toBeLessThanOrEqual(givenUp.length);
      expect(new Set(reports.map((report) => report.from_session_thread_id)).size).toBe(reports.length);
      expect(threads.filter(({ status }) => status !== "idle")).toEqual([]);
      expect(JSON.stringify([primary, threads])).not.toContain(SECRET);
      for (const { headers } of api.requests) expect(headers.authorization).toBe(`Bearer ${SECRET}`);

      const [store] = await everyItem(admin.beta.memoryStores.list());
      const [memories, versions] = [await contentsOf(admin, store), await versionsOf(admin, store)];
      expect(versions.map(({ path }) => path).sort(), "a version for each memory").toEqual(
        Object.keys(memories).sort(),
      );
      const ran = [...effects().map(({ order }) => order), ...api.requests.map(({ url }) => url.split("?")[1])];
      const calls = threads.flatMap(({ events }) => toTurn(events).calls);
      const orders = calls.map(({ input }) => input.order ?? input.description);
      expect(new Set(orders).size, "calls in threads").toBe(calls.length);
      for (const [index, { tool, result }] of calls.entries()) {
        const order = orders[index];
        const runs = ran.filter((each) => each === order).length;
        if (result.endsWith(`${order} done`)) {
          expect(runs, `runs of ${order}`).toBe(1);
          if (tool === "bash") expect(memories[`/${order}.md`], `the memory of ${order}`).toBe(`${order}\n`);
        } else if (result.includes("did not run")) expect([runs, givenUp.length > 0], order).toEqual([0, true]);
        else if (databaseFailed && PROXY_REFUSED.test(result)) expect(runs, `runs of ${order}`).toBe(0);
        else expect([runs < 2, result], order).toEqual([true, expect.stringMatching(UNKNOWN)]);
      }
      const resumed = primary.events.filter(({ type }) => type === "session.thread_status_rescheduled");
      return {
        threads: threads.length,
        threadsResumed: resumed.length,
        approvedInThreads: primary.events.filter(({ type }) => type === "user.tool_confirmation").length,
        memories: versions.length,
        refusedByProxy: calls.filter(({ result }) => PROXY_REFUSED.test(result)).length,
        secretsSent: api.requests.length,
      };
    },
  };
}
