// What every part runs on: one instant scripted model, and folders and processes that are removed afterwards.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { scriptedModel } from "../dist/testing/index.js";

const cleanUps = [];
export const later = (cleanUp) => cleanUps.push(cleanUp);

export async function closeAll() {
  while (cleanUps.length > 0) await cleanUps.pop()();
}

export function folder() {
  const path = mkdtempSync(join(tmpdir(), "bench-"));
  later(() => rmSync(path, { recursive: true, force: true, maxRetries: 5 }));
  return path;
}

export const MODEL = "claude-sonnet-5-6";
export const SYSTEM = "You handle support for an online shop.";

/** An environment with nothing of this process's but Node. */
export const environment = () => ({
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  HOME: folder(),
  TMPDIR: folder(),
});

export const cliEnvironment = ({ url }) => ({
  ...environment(),
  ANTHROPIC_BASE_URL: url,
  ANTHROPIC_API_KEY: "scripted",
  ANTHROPIC_MODEL: MODEL,
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
});

/** "sh COMMAND" runs a command, "look" makes one call, "grow" ten, "pay TOOL" twenty, and anything else is answered at once. */
export async function startModel() {
  const model = await scriptedModel(({ prompt, results }) => {
    model.requests.splice(0, model.requests.length - 1);
    if (results.some(({ isError }) => isError)) throw new Error(JSON.stringify(results));
    if (results.length > 0) return "Done.";
    if (prompt.startsWith("sh ")) return { calls: [{ tool: "bash", input: { command: prompt.slice(3) } }] };
    if (prompt === "look") return { calls: [{ tool: "lookup", input: { order: "A-1" } }] };
    if (prompt.startsWith("pay "))
      return { calls: Array.from({ length: 20 }, () => ({ tool: prompt.slice(4), input: { amount: 1.25 } })) };
    return prompt === "grow"
      ? { calls: Array.from({ length: 10 }, (_, n) => ({ tool: "lookup", input: { order: `A-${n}` } })) }
      : "Hello.";
  });
  later(model.close);
  return model;
}
