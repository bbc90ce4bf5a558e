import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { until } from "./until.ts";

export interface Child {
  pid: number;
  /** Standard output and error so far. */
  output(): string;
  /** Waits for the output to match. Fails, quoting the output, if the process ends first. */
  waitFor(pattern: RegExp): Promise<RegExpExecArray>;
  /** Writes to its standard input. */
  type(text: string): void;
  /** The exit code, or null after death by a signal. */
  exited: Promise<number | null>;
  /** Sends a signal (default SIGTERM) and waits for the exit. */
  kill(signal?: NodeJS.Signals): Promise<number | null>;
}

const SETPRIV = "/usr/bin/setpriv";

/** Starts a program with exactly the given environment. Where setpriv exists, it dies even if this process is killed. */
export function startChild(command: string[], options: SpawnOptions & { env: Record<string, string> }): Child {
  const [program, ...args] = existsSync(SETPRIV) ? [SETPRIV, "--pdeathsig", "KILL", ...command] : command;
  const child = spawn(program, args, { ...options, stdio: "pipe" });
  let output = "";
  let closed = false;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      output += text;
    });
  }
  child.once("close", () => {
    closed = true;
  });
  const exited = once(child, "exit").then(([code]) => code);
  return {
    pid: child.pid as number,
    output: () => output,
    type: (text) => void child.stdin.write(text),
    exited,
    async waitFor(pattern) {
      await until(() => closed || pattern.test(output)).catch(() => {});
      const match = pattern.exec(output);
      if (!match) throw new Error(`${command[0]} ${closed ? "ended" : "hung"} before it was ready:\n${output}`);
      return match;
    },
    kill(signal = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}
