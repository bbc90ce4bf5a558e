import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { builtEnvironment, programGroup } from "./programs.ts";
import { listening } from "./server.ts";

/** Runs `demo` through the given command, and reads what it prints as a user would. */
export async function startDemo(command: string[], cwd: string, env: Record<string, string> = {}) {
  const demo = programGroup().start([...command, "demo", "--port", "0"], {
    cwd,
    env: { ...builtEnvironment(), ...env },
  });
  await demo.waitFor(/Press Ctrl-C/);
  const printed = (pattern: RegExp) => pattern.exec(demo.output())?.[1] as string;
  const paste = async (pattern: RegExp) =>
    (await promisify(execFile)("sh", ["-c", printed(pattern)], { cwd, env: builtEnvironment() })).stdout;
  return {
    ...demo,
    url: printed(listening),
    keyOf: (who: string) => printed(new RegExp(`^ {2}${who}\\b.* (\\S+)$`, "m")),
    pasteConversation: () => paste(/^ {2}(TENANTRY_URL=.*\n.*)/m),
    pasteCurl: () => paste(/^ {2}(curl .*)/m),
  };
}
