import { setTimeout as sleep } from "node:timers/promises";
import { toFile } from "@anthropic-ai/sdk";
import { message, until } from "../support/index.ts";
import { clientsOf } from "./insist.ts";
import { isTurnEnd } from "./invariants.ts";
import { notesOf } from "./script.ts";
import { watchSilence } from "./silence.ts";

/** Keeps one session busy through whichever gateway answers, as a careful client would. */
export async function startCustomer(name: string, key: string, urls: string[]) {
  const { client, insist } = clientsOf(key, urls);
  const { id } = await client().beta.sessions.create({ agent: "support", environment_id: "default" });
  const send = (event, idempotencyKey) =>
    insist(({ beta }) =>
      beta.sessions.events.send(id, { events: [event] }, { headers: { "Idempotency-Key": idempotencyKey } }),
    );

  const acknowledged: string[] = [];
  const say = async (text) => {
    const [event, notes] = [message(text), notesOf(text)];
    if (notes) {
      const file = await toFile(Buffer.from(notes), "notes.pdf", { type: "application/pdf" });
      const { id: file_id } = await insist(({ beta }) => beta.files.upload({ file }));
      event.content.push({ type: "document", source: { type: "file", file_id } });
    }
    const { data } = await send(event, `${id} ${text}`);
    acknowledged.push(text);
    return data[0];
  };
  const streamed = [await say(`${name}m0`)];
  const ended = () => streamed.filter(isTurnEnd);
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

  const checkSilence = watchSilence(name);
  const watching = (async () => {
    for (; !closed.signal.aborted; await sleep(250)) checkSilence(streamed);
  })();
  // `finish` reports it.
  watching.catch(() => {});

  return {
    abandon() {
      talking = false;
      closed.abort();
    },
    /** Waits for every message to have its turn, and gives all that the customer saw. */
    async finish() {
      talking = false;
      const answered = talk
        .then(() => say("log"))
        .then(() => until(() => closed.signal.aborted || ended().length >= acknowledged.length, 180_000));
      await Promise.race([answered, watching]);
      closed.abort();
      await Promise.all([following, ...approving]);
      const stored = [];
      for await (const event of client().beta.sessions.events.list(id, { limit: 1000 })) stored.push(event);
      return { name, acknowledged, streamed, stored };
    },
  };
}
