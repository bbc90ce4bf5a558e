import { createRequire } from "node:module";

const decoder = "decode-named-character-reference";

export default {
  // Its browser build writes to innerHTML, which the content policy forbids.
  resolve: { alias: { [decoder]: createRequire(import.meta.url).resolve(decoder) } },
  // Relative, so that it also works behind a proxy that adds a prefix.
  base: "./",
  logLevel: "warn",
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    license: { fileName: "LICENSES.md" },
    assetsInlineLimit: 0,
    modulePreload: false,
    chunkSizeWarningLimit: 1000,
  },
};
