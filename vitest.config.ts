import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/**/*.test.ts", "examples/**/*.test.ts"],
    exclude: process.env.SLOW_TESTS ? [] : ["test/slow/**"],
    globalSetup: ["test/support/global-setup.ts"],
    setupFiles: ["test/support/file-setup.ts"],
    // The default on two cores is one worker, which leaves them idle whenever a test waits.
    maxWorkers: 2,
    // Otherwise every file loads the whole server again, which takes longer than most tests.
    isolate: false,
    unstubEnvs: true,
    testTimeout: 90_000,
    hookTimeout: 90_000,
  },
});
