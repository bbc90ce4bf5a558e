// Prints the first request that the CLI makes for a model, when it is pointed at each provider in turn, on loopback.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const [model, folder] = process.argv.slice(2);
const cli = createRequire(import.meta.url).resolve(`@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`);
const server = createServer(async (request, response) => {
  const body = await json(request).catch(() => ({}));
  if (body.tools?.length > 0) server.emit("asked", { headers: request.headers, body });
  else response.writeHead(404).end();
});
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const cloud = (name, base = name) => ({
  [`CLAUDE_CODE_USE_${name}`]: "1",
  [`CLAUDE_CODE_SKIP_${name}_AUTH`]: "1",
  [`ANTHROPIC_${base}_BASE_URL`]: url,
});
const aws = { AWS_REGION: "eu-central-1", AWS_BEARER_TOKEN_BEDROCK: "none", AWS_EC2_METADATA_DISABLED: "true" };
const PROVIDERS = {
  anthropic: ["", { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "none" }],
  runtime: ["eu.anthropic.", { ...cloud("BEDROCK"), ...aws }],
  mantle: ["anthropic.", { ...cloud("MANTLE", "BEDROCK_MANTLE"), ...aws }],
  vertex: [
    "",
    {
      ...cloud("VERTEX"),
      CLOUD_ML_REGION: "global",
      ANTHROPIC_VERTEX_PROJECT_ID: "p",
      METADATA_SERVER_DETECTION: "none",
    },
  ],
  foundry: ["", { ...cloud("FOUNDRY"), ANTHROPIC_FOUNDRY_API_KEY: "none" }],
};

const requests = {};
for (const [name, [prefix, variables]] of Object.entries(PROVIDERS)) {
  const home = mkdtempSync(`${folder}/`);
  const env = {
    HOME: home,
    TMPDIR: home,
    CLAUDE_CONFIG_DIR: home,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_ENTRYPOINT: "sdk-ts",
    ...variables,
  };
  const flags = [
    "--model",
    prefix + model,
    "--system-prompt",
    "Help.",
    "--tools",
    "Read,WebSearch",
    "--output-format",
    "stream-json",
    "--verbose",
  ];
  const child = spawn(cli, ["--print", "Hi", ...flags], { cwd: home, env, stdio: "ignore" });
  [requests[name]] = await once(server, "asked");
  child.kill("SIGKILL");
  await once(child, "exit");
}
console.log(JSON.stringify(requests));
server.close().closeAllConnections();
