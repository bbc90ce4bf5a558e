import { execFile } from "node:child_process";
import { builtEnvironment } from "./programs.ts";
import { cliCommand } from "./server.ts";

export interface Outcome {
  code: number;
  out: string;
  err: string;
}

/** Runs a program to its end in a built environment, with `input` as all of its standard input. */
export function runProgram(
  [program, ...args]: string[],
  { env = {}, input = "", cwd = undefined } = {},
): Promise<Outcome> {
  const base = builtEnvironment();
  return new Promise((resolve) => {
    const child = execFile(
      program,
      args,
      { env: { ...base, ...env }, cwd: cwd ?? base.HOME, timeout: 80_000 },
      (error, out, err) => resolve({ code: error ? error.code : 0, out, err }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

/** The `tenantry` command of someone who has this key. */
export const commandAs =
  (url: string, key: string) =>
  (args: string | string[], input: string | Buffer = "") =>
    runProgram([...cliCommand, ...(typeof args === "string" ? args.split(" ") : args)], {
      env: { TENANTRY_URL: url, TENANTRY_KEY: key },
      input,
    });
