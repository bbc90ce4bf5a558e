import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const root = fileURLToPath(new URL("../..", import.meta.url));
const outDir = join(root, "node_modules/.cache/tenantry-bundle");
const ENTRIES = ["cli/main", "index", "session-store", "testing/index"];

export const bundledCli = join(outDir, "cli/main.js");

/**
 * Joins dist/ and most of its dependencies into a few files. Finding and loading 1,500 modules is over half of what a server's
 * start costs, and the tests start some 150. Those that install or stage the package run dist/ as it is.
 */
export async function bundle(): Promise<void> {
  const { build } = await import("vite");
  const keepPlaces = {
    name: "keep-places",
    transform(code: string, id: string) {
      if (!code.includes("import.meta.url")) return undefined;
      // A config's imports of the package must get this same copy.
      const place = id.endsWith("dist/config/load.js") ? join(outDir, "config/load.js") : id;
      return code.replaceAll("import.meta.url", JSON.stringify(pathToFileURL(place).href));
    },
  };
  await build({
    root,
    configFile: false,
    logLevel: "error",
    plugins: [keepPlaces],
    // These find files of their own beside their code.
    ssr: { noExternal: true, external: ["@anthropic-ai/claude-agent-sdk", "@electric-sql/pglite", "jiti", "zod"] },
    build: {
      outDir,
      ssr: true,
      target: "node20",
      rolldownOptions: {
        input: Object.fromEntries(ENTRIES.map((name) => [name, join(root, "dist", `${name}.js`)])),
        output: { entryFileNames: "[name].js", chunkFileNames: "chunks/[name]-[hash].js" },
      },
    },
  });
  await writeFile(join(outDir, "package.json"), '{ "type": "module" }');
}
