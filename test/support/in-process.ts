import { fileURLToPath, pathToFileURL } from "node:url";
import { vi } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import * as opening from "../../src/db/open-database.ts";
import { testServerIn } from "../../src/testing/test-server.ts";
import { defer } from "./cleanup.ts";
import { embeddedDatabases, freshDatabase, freshDataFolder } from "./database.ts";
import { suite } from "./suite.ts";
import { tempDir } from "./temp-dir.ts";
import { expectNoRefusal } from "./unbroken.ts";

/**
 * The public test server, on the suite's database and sandbox. Its `databaseUrl` is for `query`, and for a later
 * server's TENANTRY_DATABASE_URL. For the embedded database, it is the file: URL of the data folder.
 */
export async function inProcess(configOrFile, env = {}) {
  const config = typeof configOrFile === "string" ? await loadConfig(configOrFile) : configOrFile;
  const databaseUrl =
    env.TENANTRY_DATABASE_URL ??
    (suite.database === "postgres" ? await freshDatabase() : pathToFileURL(freshDataFolder()).href);
  const embedded = databaseUrl.startsWith("file:");
  const data = embedded ? fileURLToPath(databaseUrl) : tempDir();
  const opened = vi.spyOn(opening, "openDatabase");
  const server = await testServerIn(
    data,
    { sandbox: suite.sandbox, ...config },
    {
      script: [],
      env: {
        TENANTRY_OPERATOR_KEY: "test-operator-key-0123456789abcdef0123456789",
        TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789",
        ...env,
        TENANTRY_DATABASE_URL: embedded ? undefined : databaseUrl,
      },
    },
  );
  defer(server.close);
  expectNoRefusal(server.model);
  if (embedded) {
    const call = opened.mock.calls.findLastIndex(([{ dataFolder }]) => dataFolder === data);
    embeddedDatabases.set(databaseUrl, await opened.mock.results[call].value);
  }
  defer(() => {
    embeddedDatabases.delete(databaseUrl);
    // The spy would keep every closed database in memory.
    opened.mockClear();
  });
  return { ...server, databaseUrl, data };
}
