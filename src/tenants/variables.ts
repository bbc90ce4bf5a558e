// The credentials that a session's shell has as variables.
import type { Queries } from "../db/database.ts";
import type { VariableCredential } from "../db/tables/credentials.ts";
import { credentialsOf, VARIABLES } from "./credentials.ts";
import type { Stored } from "./records.ts";

export type StoredVariable = Stored<"credential"> & { body: VariableCredential };

/** As they are now. Of two with one name, the earlier vault's counts. */
export async function findVariables(queries: Queries, tenant: string, session: string): Promise<StoredVariable[]> {
  const found = (await credentialsOf({ queries, tenant, session, user: undefined }, [VARIABLES])) as StoredVariable[];
  const names = found.map(({ body }) => body.secret_name);
  return found.filter(({ body }, index) => names.indexOf(body.secret_name) === index);
}
