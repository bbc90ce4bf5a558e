import { defer } from "./cleanup.ts";
import { until } from "./until.ts";

export const message = (text: string) => ({ type: "user.message", content: [{ type: "text", text }] });

/** A session driven through the official client and read from its log, so that it works across restarts. */
export async function openSession(client, agent: string, params = {}) {
  const { id } = await client.beta.sessions.create({ agent, environment_id: "default", ...params });
  const events = async (type?: string) => {
    const all = [];
    for await (const event of client.beta.sessions.events.list(id)) if (!type || event.type === type) all.push(event);
    return all;
  };
  return {
    id,
    events,
    post: (...sent) => client.beta.sessions.events.send(id, { events: sent }),
    /** Waits for the nth event of a type, and gives it. */
    nth: (type: string, n = 1) => until(async () => (await events(type))[n - 1]),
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
