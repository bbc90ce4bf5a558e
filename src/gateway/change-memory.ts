// What the routes that change a memory store's versions have in common.
import type { Audit } from "../audit/audit.ts";
import type { Tx } from "../db/database.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { hashKey } from "../tenants/api-keys.ts";
import { lockRecord, type Stored } from "../tenants/records.ts";
import { keepTenant } from "../tenants/tenants.ts";
import { changeStore } from "../workspace/memory/change-store.ts";
import type { Draft } from "../workspace/memory/draft.ts";
import type { Author, Version } from "../workspace/memory/memories.ts";
import { presentedKeys } from "./authenticate.ts";
import type { Http } from "./context.ts";

export interface StoreRequest {
  tx: Tx;
  http: Http;
  principal: Principal;
  record: Stored<"memory_store">;
}

/** Gives the store as it is now. */
export async function lockFor({ tx, record }: StoreRequest): Promise<Stored<"memory_store">> {
  await keepTenant(tx, record.tenant_id);
  return lockRecord(tx, record);
}

export async function authorOf({ tx, http, principal: { user, via, signedIn } }: StoreRequest): Promise<Author> {
  const sent = tx.selectFrom("api_keys").select("id").where("hash", "in", presentedKeys(http).map(hashKey));
  const key = signedIn === "key" ? await sent.executeTakeFirst() : undefined;
  return { user_id: user, session_id: null, api_key_id: key?.id ?? null, personal: via !== undefined };
}

/** By ids alone, since a path may be as private as the content. */
export function auditVersion(
  audit: Audit,
  { tx, principal: { tenant, user, via }, record }: StoreRequest,
  verb: Version["operation"] | "redacted",
  { id, memory_id }: Pick<Version, "id" | "memory_id">,
): Promise<void> {
  const details = { memory_store_id: record.id, memory_id, memory_version_id: id, via };
  return audit(tx, { tenant, action: `memory.${verb}`, actor: user, details });
}

/** Changes a locked store. */
export async function changeMemory<T>(audit: Audit, request: StoreRequest, edit: (draft: Draft) => T): Promise<T> {
  const { tx, record } = request;
  const author = await authorOf(request);
  const [result, added] = await changeStore(tx, record, author, (draft) => [edit(draft), draft.added] as const);
  for (const version of added) await auditVersion(audit, request, version.operation, version);
  return result;
}
