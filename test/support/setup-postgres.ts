import type { TestProject } from "vitest/node";
import { launchPostgres } from "./postgres.ts";

declare module "vitest" {
  interface ProvidedContext {
    /** Only the system suite has one. */
    postgresUrl: string | undefined;
  }
}

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  const postgres = await launchPostgres();
  project.provide("postgresUrl", postgres.url);
  return postgres.close;
}
