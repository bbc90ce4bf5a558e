import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { runProgram } from "./command.ts";
import { cliCommand, defer, tempDir } from "./index.ts";

export const calls = (...tools) => ({ calls: tools.map((tool) => ({ tool, input: { item: 17 } })) });
export const batching = ({ prompt, results }) =>
  prompt.startsWith("Call") && results.length === 0 ? calls("count", "reserve", "label") : { text: "Done." };

/** A model each of whose requests reads the one before from the cache, and writes 1,000 tokens more. */
export async function provider(script = batching) {
  const model = await scriptedModel((request) => ({
    usage: {
      input_tokens: 0,
      output_tokens: 100,
      cache_read_input_tokens: 1000 * (model.requests.length - 1),
      cache_creation_input_tokens: 1000,
    },
    ...script(request),
  }));
  defer(model.close);
  return model;
}

export async function doctor(url: string, model = "claude-sonnet-5-6") {
  const [config, TMPDIR] = [join(tempDir(), "tenantry.config.mjs"), tempDir()];
  writeFileSync(config, `export default { agents: { a: { model: "${model}" }, b: { model: "${model}" } } };`);
  const { code, out, err } = await runProgram([...cliCommand, "doctor", "--live", "--json", "--config", config], {
    env: { TENANTRY_MODEL_URL: url, TENANTRY_MODEL_KEY: "the-key", TMPDIR },
  });
  expect(readdirSync(TMPDIR), "what it left behind").toEqual([]);
  const live = JSON.parse(out).filter(({ name }) => name.startsWith("live"));
  return { code, err, ...Object.fromEntries(live.map(({ name, status, detail }) => [name, `${status}: ${detail}`])) };
}

/** Doctor's findings by name, on a config that is given as source. It is given no TENANTRY_MODEL_KEY. */
export async function doctorOn(source: string, TENANTRY_MODEL_URL: string, ...flags: string[]) {
  const config = join(tempDir(), "tenantry.config.mjs");
  writeFileSync(config, `export default ${source};`);
  const command = [...cliCommand, "doctor", "--json", "--config", config, ...flags];
  const { code, out, err } = await runProgram(command, { env: { TENANTRY_MODEL_URL } });
  const findings = JSON.parse(out).map(({ name, status, detail }) => [name, `${status}: ${detail}`]);
  return { code, err, ...Object.fromEntries(findings) };
}
