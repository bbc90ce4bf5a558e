// Usage: TENANTRY_URL=… TENANTRY_KEY=… node extract.js invoice.pdf
import { createReadStream } from "node:fs";
import Anthropic from "@anthropic-ai/sdk";

const { TENANTRY_URL: baseURL = "http://127.0.0.1:7400", TENANTRY_KEY: apiKey = "" } = process.env;
const { files, sessions } = new Anthropic({ baseURL, apiKey, authToken: null }).beta;

const file = await files.upload({ file: createReadStream(process.argv[2]) });
const session = await sessions.create({ agent: "extractor", environment_id: "default" });
const stream = await sessions.events.stream(session.id);
await sessions.events.send(session.id, {
  events: [{ type: "user.message", content: [{ type: "document", source: { type: "file", file_id: file.id } }] }],
});
await files.delete(file.id);

for await (const event of stream) {
  if (event.type === "session.error") console.error(event.error.message);
  if (event.type !== "session.status_idle") continue;
  if (event.output) console.log(JSON.stringify(event.output, null, 2));
  else process.exitCode = 1;
  break;
}
