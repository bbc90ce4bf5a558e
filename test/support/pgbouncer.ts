import { randomUUID } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startChild } from "./child.ts";
import { defer } from "./cleanup.ts";
import { freshDatabase, query } from "./database.ts";
import { freePort } from "./free-port.ts";
import { unprivileged } from "./postgres.ts";

const PGBOUNCER = "/usr/sbin/pgbouncer";

/** A real PgBouncer on loopback, with its defaults but for `settings`. Gives the URL that reaches `url` through it. */
export async function startPgBouncer(url: string, settings: Record<string, string | number>): Promise<string> {
  if (!existsSync(PGBOUNCER))
    throw new Error('The tests need PgBouncer. Run "npm run test:system", which installs it.');
  const pooled = new URL(url);
  const options = unprivileged("tenantry-pgbouncer-");
  const port = await freePort();
  const own = {
    listen_addr: "127.0.0.1",
    listen_port: port,
    unix_socket_dir: "",
    auth_type: "trust",
    auth_file: "users",
  };
  const lines = Object.entries({ ...own, ...settings }).map(([name, value]) => `${name} = ${value}`);
  writeFileSync(join(options.cwd, "users"), `"${pooled.username}" ""\n`);
  writeFileSync(
    join(options.cwd, "pgbouncer.ini"),
    ["[databases]", `* = host=127.0.0.1 port=${pooled.port}`, "[pgbouncer]", ...lines, ""].join("\n"),
  );
  const pooler = startChild([PGBOUNCER, "pgbouncer.ini"], options);
  defer(async () => {
    await pooler.kill("SIGKILL");
    rmSync(options.cwd, { recursive: true });
  });
  await pooler.waitFor(/process up/);
  pooled.port = String(port);
  return pooled.href;
}

/** An empty database, and a role that may connect to it and no more. `admin` is a superuser's URL. */
export async function bareRole() {
  const admin = await freshDatabase();
  const url = new URL(admin);
  const role = `role_${randomUUID().slice(0, 8)}`;
  const database = url.pathname.slice(1);
  await query(
    admin,
    `create role ${role} login; revoke all on database ${database} from public; revoke all on schema public from public;
    grant connect on database ${database} to ${role}`,
  );
  url.username = role;
  return { url: url.href, admin, role };
}

/** The same, with its two schemas made for it. */
export async function confinedRole() {
  const made = await bareRole();
  for (const schema of ["tenantry", "tenantry_jobs"])
    await query(made.admin, `create schema ${schema} authorization ${made.role}`);
  return made;
}
