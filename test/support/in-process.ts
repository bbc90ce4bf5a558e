import { testServer } from "../../src/testing/index.ts";
import { defer } from "./cleanup.ts";
import { freshDatabase } from "./database.ts";
import { expectNoRefusal } from "./unbroken.ts";

/** The public test server, on PostgreSQL because that starts in a fraction of the embedded database's time. */
export async function inProcess(config, env = {}) {
  const databaseUrl = await freshDatabase();
  const server = await testServer(config, {
    script: [],
    env: {
      TENANTRY_DATABASE_URL: databaseUrl,
      TENANTRY_OPERATOR_KEY: "test-operator-key-0123456789abcdef0123456789",
      TENANTRY_SECRET: "test-secret-0123456789abcdef0123456789",
      ...env,
    },
  });
  defer(server.close);
  expectNoRefusal(server.model);
  return { ...server, databaseUrl };
}
