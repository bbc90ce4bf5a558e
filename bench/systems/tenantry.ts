import { fileURLToPath } from "node:url";
import pg from "pg";
import { addUser } from "../../dist/testing/client.js";
import { startChild } from "../../test/support/child.ts";
import { launchPostgres } from "../../test/support/postgres.ts";
import { environment, folder, later } from "../rig.ts";

const path = (file) => fileURLToPath(new URL(file, import.meta.url));
export const operatorKey = "bench-operator-key";

/** `tenantry serve` under bubblewrap, on a PostgreSQL of its own that syncs to disk, through the official client. */
export async function startTenantry(model, moreEnv = {}, build = path("../../dist"), firstRole = "all") {
  const postgres = await launchPostgres({ durable: true });
  later(postgres.close);
  const launch = async (port = "0", role = "all", program = [`${build}/cli/main.js`]) => {
    const env = {
      ...environment(),
      TENANTRY_MODEL_KEY: "scripted",
      TENANTRY_MODEL_URL: model.url,
      TENANTRY_DATABASE_URL: postgres.url,
      ...moreEnv,
    };
    const flags = ["--config", path("../tenantry.config.ts"), "--data", folder(), "--port", port, "--role", role];
    const command = [
      process.execPath,
      ...(process.env.BENCH_NODE_FLAGS?.split(" ") ?? []),
      ...program,
      "serve",
      ...flags,
    ];
    const child = startChild(command, {
      env: { ...env, TENANTRY_OPERATOR_KEY: operatorKey, TENANTRY_SECRET: "s".repeat(32) },
    });
    later(() => child.kill());
    return { ...child, url: (await child.waitFor(/listening on (\S+)/))[1] };
  };
  const server = await launch("0", firstRole);
  const { client } = await addUser({ url: server.url, operatorKey }, { roles: ["admin"] });
  const database = new pg.Client({ connectionString: postgres.url, options: "-c search_path=tenantry" });
  await database.connect();
  later(() => database.end());

  async function follow(id, { beta: { sessions } } = client) {
    const stream = await sessions.events.stream(id, { event_deltas: ["agent.message"] });
    const events = stream[Symbol.asyncIterator]();
    const send = (event) => sessions.events.send(id, { events: [event] });
    const say = async (text, { approve = true, hear = () => {} } = {}) => {
      await send({ type: "user.message", content: [{ type: "text", text }] });
      for (;;) {
        const { value: event } = await events.next();
        hear(event);
        if (event.type === "session.error") throw new Error(event.error.message);
        if (event.type !== "session.status_idle") continue;
        if (event.stop_reason.type !== "requires_action" || !approve) return;
        await send({ type: "user.tool_confirmation", tool_use_id: event.stop_reason.event_ids[0], result: "allow" });
      }
    };
    const leave = () => stream.controller.abort();
    return { id, say, leave, close: () => sessions.delete(id).then(leave) };
  }
  return {
    server,
    databaseUrl: postgres.url,
    client,
    follow,
    addTenant: async (tenant, more = {}) =>
      (await addUser({ url: server.url, operatorKey }, { tenant, ...more })).client,
    launch,
    sql: async (text) => (await database.query(text)).rows,
    open: async (agent = "support", user = client) =>
      follow((await user.beta.sessions.create({ agent, environment_id: "default" })).id, user),
  };
}
