import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect } from "../../src/testing/client.ts";
import { freshDataFolder } from "./database.ts";
import { builtEnvironment, programGroup } from "./programs.ts";
import { cliCommand, listening } from "./server.ts";
import { tempDir } from "./temp-dir.ts";
import { until } from "./until.ts";

/** A project of these files, which `start` runs `tenantry dev` in. Without a model, it has no model key. */
export function devProject(files: Record<string, string> = {}, project = tempDir()) {
  const path = (file: string) => join(project, file);
  const write = (file: string, text: string) => {
    mkdirSync(dirname(path(file)), { recursive: true });
    writeFileSync(path(file), text);
  };
  const replace = (file: string, from: string, to: string) =>
    write(file, readFileSync(path(file), "utf8").replace(from, to));
  for (const [file, text] of Object.entries(files)) write(file, text);
  const migrated = freshDataFolder();
  writeFileSync(join(migrated, "made-by-dev"), "");
  const group = programGroup();

  function start({ model = undefined, env = {}, command = cliCommand, flags = ["--data", migrated] } = {}) {
    const child = group.start([...command, "dev", "--port", "0", ...flags], {
      cwd: project,
      env: {
        ...builtEnvironment(),
        TENANTRY_SPARES: "0",
        TENANTRY_MODEL_URL: model?.url ?? "http://127.0.0.1:9",
        ...(model && { TENANTRY_MODEL_KEY: "test-model-key" }),
        ...env,
      },
    });
    const url = async () => (await child.waitFor(listening))[1];
    const keyOf = async (user: string) => (await child.waitFor(new RegExp(`^  ${user} .*#key=(\\w+)\\n`, "m")))[1];
    /** Makes an edit, waits for `dev` to print `pattern` after it, and gives what it has printed since. */
    async function after(edit: () => unknown, pattern = /Reloaded/) {
      const { length } = child.output();
      await edit();
      await until(() => pattern.test(child.output().slice(length))).catch(() => {
        throw new Error(`It never printed ${pattern}:\n${child.output().slice(length)}`);
      });
      return child.output().slice(length);
    }
    return { ...child, url, keyOf, after, as: async (user: string) => connect(await url(), await keyOf(user)) };
  }
  return { project, path, write, replace, start };
}
