export default {
  root: `${import.meta.dirname}/page`,
  // Warnings would be of a dependency's "use client", which means nothing here.
  logLevel: "error",
  build: { outDir: "../dist", emptyOutDir: true },
};
