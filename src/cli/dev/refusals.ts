// `dev` makes users, prints their keys and records every request. None of that may reach a real deployment.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { isIPv4 } from "node:net";
import { join, resolve } from "node:path";
import type { Environment } from "../../config/environment.ts";
import { Exit } from "../exit.ts";
import type { ServerFlags } from "../server-flags.ts";

const MARK = "made-by-dev";

const isLoopback = (host: string): boolean =>
  ["localhost", "::1"].includes(host.toLowerCase()) || (isIPv4(host) && host.startsWith("127."));

/** Throws unless `dev` may run here. Marks a new data folder as its own. */
export function claimForDev({ host, role, data }: ServerFlags, env: Pick<Environment, "databaseUrl" | "s3">): void {
  if (!isLoopback(host))
    throw new Exit(
      "usage",
      `tenantry dev listens on loopback only, since it prints keys and runs each edit unreviewed. Leave out --host ${host}, or use tenantry serve.`,
    );
  if (role !== "all")
    throw new Exit("usage", "tenantry dev is a gateway and a worker in one. Leave out --role, or use tenantry serve.");
  const shared = env.databaseUrl ? "TENANTRY_DATABASE_URL" : env.s3 && "the TENANTRY_S3_* variables";
  if (shared)
    throw new Error(
      `tenantry dev makes users and prints their keys, so it keeps its data apart from any real deployment's. Unset ${shared}, or use tenantry serve.`,
    );
  const mark = join(data, MARK);
  if (existsSync(mark)) return;
  mkdirSync(data, { recursive: true, mode: 0o700 });
  if (readdirSync(data).length > 0)
    throw new Error(
      `tenantry dev did not make the data folder ${resolve(data)}, so it will not add its users there. Leave out --data, or name a new folder.`,
    );
  writeFileSync(mark, "This folder is for tenantry dev. Delete it to start afresh.\n");
}
