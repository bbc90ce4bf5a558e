import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tempDir } from "./temp-dir.ts";

export const root = fileURLToPath(new URL("../..", import.meta.url));

export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...["docs", "examples"].flatMap((folder) =>
    readdirSync(join(root, folder), { recursive: true, encoding: "utf8" })
      .filter((file) => file.endsWith(".md"))
      .map((file) => join(folder, file)),
  ),
];

export const readPage = (page: string) => readFileSync(join(root, page), "utf8");

/** A page's code blocks in one language. */
export const blocksOf = (page: string, language: string) =>
  [...readPage(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

/** A user's project, which holds the support desk and has Tenantry installed. */
export function userProject(): string {
  const project = tempDir();
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/tenantry"));
  for (const name of ["zod", "vitest", "@anthropic-ai", "@types"])
    symlinkSync(join(root, "node_modules", name), join(project, "node_modules", name));
  for (const file of ["tenantry.config.ts", "orders.ts"])
    cpSync(join(root, "examples/support-desk", file), join(project, file));
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  return project;
}
