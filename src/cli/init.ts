import { existsSync } from "node:fs";
import { appendFile, cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { command } from "./flags.ts";
import { type Format, printOne } from "./terminal.ts";

const PACKAGE = fileURLToPath(new URL("../..", import.meta.url));
const FILES = ["tenantry.config.ts", "agent.test.mjs", "skills/returns-policy/SKILL.md"];

interface Manifest {
  scripts?: Record<string, string>;
  dependencies?: Record<string, string>;
}

export function initCommand(): Command {
  return command("init [folder]", "write a project with a tool, a skill and a test", "tenantry init my-agent").action(
    act,
  );
}

async function act(given: string | undefined, flags: Format): Promise<void> {
  const folder = resolve(given ?? ".");
  const taken = FILES.find((file) => existsSync(join(folder, file)));
  if (taken)
    throw new Error(
      `${join(folder, taken)} already exists, so nothing was written. Name another folder: tenantry init FOLDER`,
    );
  const manifestFile = join(folder, "package.json");
  const manifest: Manifest = existsSync(manifestFile)
    ? JSON.parse(new TextDecoder().decode(await readFile(manifestFile)))
    : { private: true, type: "module" };

  await mkdir(folder, { recursive: true });
  for (const file of FILES) await cp(join(PACKAGE, "examples/starter", file), join(folder, file));
  // "npm init" leaves a test script that only fails.
  const test = manifest.scripts?.test?.includes("no test specified") ? undefined : manifest.scripts?.test;
  // With no pattern, Node would also search the data folder, and run files that an agent wrote.
  const scripts = { ...manifest.scripts, test: test ?? "node --test *.test.mjs" };
  const dependencies = { tenantry: `file:${resolve(PACKAGE)}`, ...manifest.dependencies };
  await writeFile(manifestFile, `${JSON.stringify({ ...manifest, scripts, dependencies }, null, 2)}\n`);
  // The data folder holds the server's secrets.
  await appendFile(join(folder, ".gitignore"), "\n.tenantry\nnode_modules\n");

  const steps = [
    ...(given ? [`cd ${given}`] : []),
    ...(existsSync(join(folder, "node_modules/tenantry")) ? [] : ["npm install"]),
    "npm test",
    "npx tenantry dev",
  ];
  printOne(
    flags,
    { folder, files: FILES },
    `Wrote ${FILES.join(", ")}.\n\nNext:\n${steps.map((step) => `  ${step}`).join("\n")}\n\n` +
      "That serves the agent and reloads it as you edit. For a real model, set TENANTRY_MODEL_KEY first.",
  );
}
