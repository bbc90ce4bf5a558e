import type { Queries } from "../db/database.ts";
import { hasField } from "../db/json.ts";
import { readPages } from "../db/page.ts";
import { type Stored, selectRecords } from "../tenants/records.ts";
import type { Person } from "./person.ts";

/** The deployments that run as a user. */
export async function* deploymentsOf(queries: Queries, { tenant, user }: Person): AsyncGenerator<Stored<"deployment">> {
  // Metadata may have a field of that name too.
  const likely = selectRecords(queries, tenant, "deployment").where(hasField("body", ["user"], user));
  for await (const deployment of readPages(queries, likely, { limit: 100, order: "asc" }))
    if (deployment.body.owner.user === user) yield deployment;
}
