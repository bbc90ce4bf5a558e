import { randomUUID } from "node:crypto";
import pg from "pg";
import { inject } from "vitest";
import { defer } from "./cleanup.ts";
import { launchPostgres, type Postgres } from "./postgres.ts";

/** For `describe.each`. */
export const databases = ["embedded", "postgres"] as const;

/** The URL of a new, empty database in the run's shared cluster. */
export async function freshDatabase(): Promise<string> {
  const url = new URL(inject("postgresUrl"));
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  const client = new pg.Client(url.href);
  await client.connect();
  try {
    await client.query(`create database ${name}`);
  } finally {
    await client.end();
  }
  url.pathname = name;
  return url.href;
}

/** A cluster of the test's own, which it may stop and restart. */
export async function startPostgres(): Promise<Postgres> {
  const postgres = await launchPostgres();
  defer(postgres.close);
  return postgres;
}

/** Runs SQL on a connection of its own. */
export async function query(url: string, statement: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(statement)).rows;
  } finally {
    await client.end();
  }
}
