import type { Session } from "../../sessions/session.ts";
import type { Keyring } from "../../tenants/credentials.ts";
import type { WorkerContext } from "../context.ts";

export function keyringOf({ db, cipher, guard, catalog }: WorkerContext, session: Session, user: string): Keyring {
  const { tenant_id: tenant, id } = session;
  return { queries: db.queries, cipher, guard, services: catalog.services, tenant, user, session: id };
}
