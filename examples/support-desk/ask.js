// Talks to the support agent through Anthropic's official client. Each argument is one message.
import Anthropic from "@anthropic-ai/sdk";

const { TENANTRY_URL = "http://127.0.0.1:7400", TENANTRY_KEY } = process.env;
const messages = process.argv.slice(2);
if (!TENANTRY_KEY || messages.length === 0) {
  console.error('Usage: TENANTRY_KEY=KEY node ask.js "Where is order A-1001?"\n"tenantry demo" prints the keys.');
  process.exit(1);
}

const { sessions } = new Anthropic({ baseURL: TENANTRY_URL, apiKey: TENANTRY_KEY, authToken: null }).beta;
const session = await sessions.create({ agent: "support", environment_id: "default" });

for (const text of messages) {
  print("you", text);
  const stream = await sessions.events.stream(session.id);
  await sessions.events.send(session.id, { events: [{ type: "user.message", content: [{ type: "text", text }] }] });
  for await (const event of stream) {
    if (event.type === "agent.mcp_tool_use") print("tool", `${event.name} ${JSON.stringify(event.input)}`);
    if (event.type === "agent.message") print("agent", event.content.map((block) => block.text).join(""));
    if (event.type === "session.error") {
      print("error", event.error.message);
      process.exitCode = 1;
    }
    if (event.type !== "session.status_idle") continue;
    if (event.stop_reason.type !== "requires_action") break;
    const url = `${TENANTRY_URL}/v1/approvals/${event.stop_reason.event_ids[0]}`;
    print("waiting for a manager", `curl ${url} -H "Authorization: Bearer MANAGER_KEY" -d '{"result":"allow"}'`);
  }
}

/** Drops control characters, so that an agent's text cannot drive the terminal. */
function print(speaker, text) {
  console.log(`${speaker}: ${text.replace(/[^\P{Cc}\n\t]/gu, "")}`);
}
