// Usage: TENANTRY_URL=… TENANTRY_KEY=… node schedule.js, with an admin's key.
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";

const { TENANTRY_URL: baseURL = "http://127.0.0.1:7400", TENANTRY_KEY: apiKey = "" } = process.env;
const { deployments, files, sessions } = new Anthropic({ baseURL, apiKey, authToken: null }).beta;

const deployment = await deployments.create({
  name: "Weekly sales report",
  agent: "reporter",
  environment_id: "default",
  schedule: { type: "cron", expression: "0 8 * * 1", timezone: "Europe/Berlin" },
  initial_events: [{ type: "user.message", content: [{ type: "text", text: "Report on last week's sales." }] }],
});
console.log(`Next run: ${deployment.schedule.upcoming_runs_at[0]}. Running it once now.`);

const { session_id } = await deployments.run(deployment.id);
while ((await sessions.retrieve(session_id)).status !== "terminated") await sleep(200);
for await (const file of files.list({ scope_id: session_id }))
  console.log(await (await files.download(file.id)).text());
