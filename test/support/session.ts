import { say, toTurn } from "../../src/testing/turn.ts";
import { defer } from "./cleanup.ts";
import { until } from "./until.ts";

export const message = (text: string) => ({ type: "user.message", content: [{ type: "text", text }] });

/** A session driven through the official client and read from its log, so that it works across restarts. */
export async function openSession(client, agent: string, params = {}) {
  const { id } = await client.beta.sessions.create({ agent, environment_id: "default", ...params });
  const events = async (type?: string) => {
    const all = [];
    for await (const event of client.beta.sessions.events.list(id, { types: type && [type] })) all.push(event);
    return all;
  };
  return {
    id,
    events,
    post: (...sent) => client.beta.sessions.events.send(id, { events: sent }),
    /** Waits for the nth event of a type, and gives it. */
    nth: (type: string, n = 1) => until(async () => (await events(type))[n - 1]),
    /** Waits until the session has gone idle for the nth time, and gives the ids of the calls that wait. */
    async waiting(n = 1) {
      const { stop_reason } = await until(async () => (await events("session.status_idle"))[n - 1]);
      if (stop_reason.type !== "requires_action")
        throw new Error(`It does not wait: ${JSON.stringify(await events())}`);
      return stop_reason.event_ids;
    },
    texts: async () => (await events("agent.message")).map((event) => event.content[0].text),
    /** Collects the live stream into the array it gives. */
    async watch(params = {}) {
      const stream = await client.beta.sessions.events.stream(id, params);
      const seen = [];
      defer(() => stream.controller.abort());
      (async () => {
        for await (const event of stream) seen.push(event);
      })().catch(() => {});
      return seen;
    },
  };
}

/** A model request's conversation as lines, without the CLI's and Tenantry's reminders. */
export function conversation(request): string[] {
  return request.messages
    .filter(({ role }) => role !== "system")
    .flatMap(({ role, content }) =>
      (typeof content === "string" ? [{ type: "text", text: content }] : content).flatMap((block) => {
        if (block.type === "tool_use") return [`call: ${block.name.replace("mcp__app__", "")}`];
        if (block.type === "tool_result") return [`result: ${block.content[0]?.text ?? block.content}`.trim()];
        return block.type === "text" && !block.text.startsWith("<system-reminder>")
          ? [`${role}: ${block.text.trim()}`]
          : [];
      }),
    );
}

export const confirm = (tool_use_id: string, result = "allow", more = {}) => ({
  type: "user.tool_confirmation",
  tool_use_id,
  result,
  ...more,
});

export const decide = (client, id: string, body: object = { result: "allow" }) =>
  client.post(`/v1/approvals/${id}`, { body });

/** A script that makes the calls written, as JSON, in the user's message, and then says "Done." */
export const obey = ({ prompt, results }) =>
  results.length > 0 || !prompt.startsWith("[") ? "Done." : { calls: JSON.parse(prompt) };

/** A message for `obey`. */
export const order = (...calls: [tool: string, input: object][]) =>
  message(JSON.stringify(calls.map(([tool, input]) => ({ tool, input }))));

/** A session for `obey`, whose `run` makes calls in one turn and gives them with their results. */
export async function openRunner(client, agent: string, params = {}) {
  const session = await openSession(client, agent, params);
  const turn = async (...calls) => toTurn(await say(client, session.id, order(...calls).content[0].text));
  const run = async (...calls) => (await turn(...calls)).calls;
  return { ...session, turn, run, sh: async (command: string) => (await run(["bash", { command }]))[0].result };
}
