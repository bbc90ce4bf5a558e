// What `tenantry doctor` checks of PostgreSQL and S3.
import { resolve } from "node:path";
import { sql } from "kysely";
import type { Environment, S3Settings } from "../config/environment.ts";
import { findRoute } from "../db/connecting/route.ts";
import { newId } from "../db/ids.ts";
import { reachPostgres } from "../db/open-database.ts";
import { S3Refusal, s3Requests } from "../db/s3/requests.ts";
import type { Check, Finding } from "./checks.ts";

const THROUGH = {
  none: "",
  session: ", through a pooler in session mode",
  transaction: ", through a pooler, with a direct URL to the same database",
};

export async function checkDatabase(env: Environment, data: string): Promise<Finding> {
  if (!env.databaseUrl)
    return ["ok", `embedded, in ${resolve(data)}; it survives a killed process, but not a power cut`];
  const route = await findRoute(env.databaseUrl, env.databaseDirectUrl);
  const { queries, close } = await reachPostgres(route, () => {});
  const { rows } = await sql<{ major: number }>`select current_setting('server_version_num')::int / 10000 as major`
    .execute(queries)
    .finally(close);
  const major = rows[0]?.major ?? 0;
  if (major < 15) return ["failed", `This is PostgreSQL ${major}. Use 15 or newer.`];
  if (!env.operatorKey || !env.secret)
    return ["failed", "With PostgreSQL, set TENANTRY_OPERATOR_KEY and TENANTRY_SECRET."];
  return ["ok", `PostgreSQL ${major}${THROUGH[route.pooling]}`];
}

/** Asks for an object that does not exist, which tries the keys and the bucket and writes nothing. */
export async function checkS3(settings: S3Settings): Promise<Check> {
  const name = "S3";
  try {
    await s3Requests(settings)("GET", newId("blob"));
    return {
      name,
      status: "failed",
      detail: "TENANTRY_S3_URL answers for an object that does not exist. Check that it names a bucket.",
    };
  } catch (error) {
    const code = error instanceof S3Refusal && error.code;
    const { message } = error as Error;
    if (code === "NoSuchKey")
      return { name, status: "ok", detail: "the bucket takes the credentials; no write was tried" };
    if (code !== "AccessDenied") return { name, status: "failed", detail: message };
    return {
      name,
      status: "warning",
      detail: `${message} A role without s3:ListBucket gets this answer too, and works.`,
    };
  }
}
