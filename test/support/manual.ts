// Each page of the manual opens with an example. These run it as a reader would, with the server's address put in.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "./command.ts";
import { readPage, userProject } from "./docs.ts";
import { inProcess } from "./in-process.ts";
import { cliCommand, nodeFlags } from "./server.ts";

/** The code blocks that come before a page's first section, by language. */
export function opening(page: string): Record<string, string[]> {
  const blocks = {};
  for (const [, language, code] of readPage(page)
    .split(/^## /m)[0]
    .matchAll(/^```(\w+)\n(.*?)^```/gms))
    blocks[language] = [...(blocks[language] ?? []), code];
  return blocks;
}

/** Serves a config's text from a user's project, on the scripted model. Without one, it serves the support desk. */
export async function serveExample(config?: string, env = {}) {
  const project = userProject();
  if (config) writeFileSync(join(project, "tenantry.config.ts"), config);
  const server = await inProcess(join(project, "tenantry.config.ts"), env);
  const here = (code: string) => code.replace(/(localhost|127\.0\.0\.1):7400/g, new URL(server.url).host);
  const run = (command: string[], env) =>
    runProgram(command, {
      cwd: project,
      env: { TENANTRY_URL: server.url, TENANTRY_OPERATOR_KEY: server.operatorKey, ...env },
    });
  return {
    ...server,
    project,
    /** Runs shell commands in the project. `tenantry` and `npx tenantry` are the built command line. */
    shell: (code: string, env = {}) =>
      run(
        [
          "sh",
          "-ec",
          `tenantry() { ${cliCommand.join(" ")} "$@"; }\n${here(code).replaceAll("npx tenantry", "tenantry")}`,
        ],
        env,
      ),
    /** Runs a program in the project. It must be JavaScript as well as TypeScript. */
    program(code: string, env = {}) {
      writeFileSync(join(project, "example.mjs"), here(code));
      return run([process.execPath, ...nodeFlags, "example.mjs"], env);
    },
  };
}
