import { once } from "node:events";
import { INSIDE } from "./bubblewrap.ts";
import { type Cell, SANDBOX_PATH } from "./cell.ts";
import { cutTether } from "./tether.ts";

const KEPT_CHARS = 256 * 1024;

export interface Script {
  /** For bash. Whatever varies goes in `args`, where it stays text. */
  text: string;
  args?: readonly string[];
  variables?: Record<string, string>;
  /** Ends it, with all that it started. */
  signal?: AbortSignal;
}

/** Runs a script in a sandbox that has no agent. Gives the end of what it printed. */
export async function runScript(
  cell: Cell,
  { text, args = [], variables, signal }: Script,
): Promise<{ ok: boolean; output: string }> {
  signal?.throwIfAborted();
  const env = { PATH: SANDBOX_PATH, LANG: "C.UTF-8", HOME: INSIDE.home, ...variables };
  const child = cell.spawn(["/bin/bash", "-c", text, "bash", ...args], env);
  child.stdin.end();
  let output = "";
  const streams = [child.stdout, child.stderr].map((stream) =>
    stream.setEncoding("utf8").on("data", (chunk: string) => (output = (output + chunk).slice(-KEPT_CHARS))),
  );
  const stop = (): void => cutTether(child);
  signal?.addEventListener("abort", stop);
  try {
    const [[code]] = await Promise.all([once(child, "exit"), ...streams.map((stream) => once(stream, "close"))]);
    return { ok: code === 0, output };
  } finally {
    signal?.removeEventListener("abort", stop);
  }
}
