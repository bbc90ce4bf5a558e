import { execFile, execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type Child, startChild } from "./child.ts";
import { freePort } from "./free-port.ts";

export interface Postgres {
  /** The URL of the `postgres` database, as a superuser. */
  url: string;
  /** Stops at once, as a crash would, and keeps the data. */
  stop(): Promise<void>;
  /** Starts again on the same port. */
  start(): Promise<void>;
  restart(): Promise<void>;
  /** Stops and deletes the data. */
  close(): Promise<void>;
}

/** Starts a throw-away cluster on loopback. The caller closes it. */
export async function launchPostgres({ durable = false } = {}): Promise<Postgres> {
  const bin = findBinaries();
  const options = unprivileged("tenantry-postgres-");
  const data = options.cwd;
  const port = await freePort();
  const settings = [
    `port=${port}`,
    "listen_addresses=127.0.0.1",
    "unix_socket_directories=",
    `fsync=${durable ? "on" : "off"}`,
    "max_connections=300",
    "shared_buffers=32MB",
  ].flatMap((setting) => ["-c", setting]);

  let server: Child | undefined;
  const start = async () => {
    server = startChild([join(bin, "postgres"), "-D", data, ...settings], options);
    await server.waitFor(/ready to accept connections/);
  };
  const stop = async () => {
    await server?.kill("SIGQUIT");
  };
  const close = async () => {
    await stop();
    rmSync(data, { recursive: true, force: true });
  };
  try {
    const flags = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"];
    await promisify(execFile)(join(bin, "initdb"), ["-D", data, ...flags], options);
    await start();
  } catch (error) {
    await close();
    throw error;
  }
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    start,
    stop,
    restart: () => stop().then(start),
    close,
  };
}

/** How to start PostgreSQL or PgBouncer, which refuse to run as root, in a new folder that the caller removes. */
export function unprivileged(prefix: string) {
  const cwd = mkdtempSync(join(tmpdir(), prefix));
  const owner = process.getuid?.() === 0 ? { uid: postgresId("-u"), gid: postgresId("-g") } : undefined;
  if (owner) chownSync(cwd, owner.uid, owner.gid);
  return { ...owner, cwd, env: { PATH: "/usr/bin:/bin" } };
}

function findBinaries(): string {
  const root = "/usr/lib/postgresql";
  const bin = (existsSync(root) ? readdirSync(root) : [])
    .sort((a, b) => Number(b) - Number(a))
    .map((version) => join(root, version, "bin"))
    .find((folder) => existsSync(join(folder, "initdb")));
  if (!bin)
    throw new Error(`The tests need a PostgreSQL server under ${root}. Run "npm run test:system", which installs it.`);
  return bin;
}

function postgresId(flag: string): number {
  return Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
}
