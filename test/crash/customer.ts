import { setTimeout as sleep } from "node:timers/promises";
import { connect, message, until } from "../support/index.ts";

/** Keeps one session busy through whichever gateway answers, as a careful client would. */
export async function startCustomer(name: string, key: string, urls: string[]) {
  let turn = 0;
  const client = () => connect(urls[turn++ % urls.length], key);
  const insist = async (act) => {
    for (; ; await sleep(50)) {
      try {
        return await act(client());
      } catch (error) {
        if (error.status < 500) throw error;
      }
    }
  };
  const { id } = await client().beta.sessions.create({ agent: "support", environment_id: "default" });
  const send = (event, idempotencyKey) =>
    insist(({ beta }) =>
      beta.sessions.events.send(id, { events: [event] }, { headers: { "Idempotency-Key": idempotencyKey } }),
    );

  const acknowledged: string[] = [];
  const say = async (text) => {
    const { data } = await send(message(text), `${id} ${text}`);
    acknowledged.push(text);
    return data[0];
  };
  const streamed = [await say(`${name}m0`)];
  const ended = () => streamed.filter(({ stop_reason }) => stop_reason && stop_reason.type !== "requires_action");
  const closed = new AbortController();
  const approving = [];
  const following = (async () => {
    while (!closed.signal.aborted) {
      try {
        const options = { headers: { "Last-Event-ID": streamed.at(-1).id }, signal: closed.signal };
        for await (const event of await client().beta.sessions.events.stream(id, {}, options)) {
          streamed.push(event);
          if (event.evaluated_permission !== "ask") continue;
          const confirmation = { type: "user.tool_confirmation", tool_use_id: event.id, result: "allow" };
          // A turn that is given up cancels its approvals.
          approving.push(send(confirmation, event.id).catch((error) => error.status === 409 || Promise.reject(error)));
        }
      } catch {
        await sleep(50);
      }
    }
  })();

  let talking = true;
  const talk = (async () => {
    // One message always waits behind the running turn.
    for (; talking; await sleep(20))
      if (acknowledged.length - ended().length < 2) await say(`${name}m${acknowledged.length}`);
  })();

  return {
    abandon() {
      talking = false;
      closed.abort();
    },
    /** Waits for every message to have its turn, and gives all that the customer saw. */
    async finish() {
      talking = false;
      await talk;
      await say("log");
      await until(() => ended().length >= acknowledged.length, 120_000);
      closed.abort();
      await Promise.all([following, ...approving]);
      const stored = [];
      for await (const event of client().beta.sessions.events.list(id, { limit: 1000 })) stored.push(event);
      return { name, acknowledged, streamed, stored };
    },
  };
}
