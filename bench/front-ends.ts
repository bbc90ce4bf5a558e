import { randomUUID } from "node:crypto";
import { settled } from "./latency.ts";
import { interleaved, judge, median, ROUNDS, show } from "./report.ts";
import { startModel } from "./rig.ts";
import { startTenantry } from "./systems/tenantry.ts";

/** Each sends its whole conversation every time, as the real clients do, and reads the stream to its end. */
function frontEnds(client) {
  const sayer = (path, bodyOf, messageOf, lastFrame) => {
    const messages = [];
    return async () => {
      messages.push(messageOf("user", "Again"));
      const stream = await client.post(path, { body: bodyOf(messages) });
      if (!stream.includes("Hello.") || !stream.includes(lastFrame)) throw new Error(stream);
      messages.push(messageOf("assistant", "Hello."));
    };
  };
  return {
    "AI SDK": sayer(
      "/v1/ai-sdk/support",
      (messages) => ({ id: "chat", messages, trigger: "submit-message" }),
      (role, text) => ({ id: randomUUID(), role, parts: [{ type: "text", text }] }),
      "[DONE]",
    ),
    "AG-UI": sayer(
      "/v1/ag-ui/support",
      (messages) => ({ threadId: "thread", runId: randomUUID(), messages, tools: [], context: [], state: {} }),
      (role, content) => ({ id: randomUUID(), role, content }),
      "RUN_FINISHED",
    ),
  };
}

export async function adapters() {
  const tenantry = await startTenantry(await startModel());
  const session = await tenantry.open();
  const ways = { events: () => session.say("Again"), ...frontEnds(tenantry.client) };
  const samplers = Object.fromEntries(Object.entries(ways).map(([name, say]) => [name, () => settled(100, say)]));
  await interleaved(samplers, 20);
  const samples = await interleaved(samplers, 5 * ROUNDS);
  show("A follow-up: on a session's open stream, and through each adapter", samples);
  for (const name of ["AI SDK", "AG-UI"]) judge(name, median(samples[name]) / median(samples.events), 1.1);
}
