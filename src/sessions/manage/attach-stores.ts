// The memory stores of a new session: its agent's in the config, and those among its resources.
import { sql } from "kysely";
import type { Agent } from "../../agents/agent.ts";
import { type CheckedMemoryStores, MAX_STORES } from "../../config/memory-stores.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { StoreResource, WantedStore } from "../../db/tables/resources.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { createRecord, getRecord, noSuchRecord, refuseIfArchived, selectRecords } from "../../tenants/records.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { emitWebhook } from "../../tenants/webhooks.ts";
import { memoryTree, readTree } from "../../workspace/trees.ts";

export const MEMORY = "/mnt/memory/";
const MAX_FOLDER = 200;
const FIRST_USE_LOCKS = 7400_0021;

type Attachment = Omit<StoreResource, "folder">;

export async function attachStores(
  tx: Tx,
  owner: Principal,
  agent: Agent,
  wanted: readonly WantedStore[],
): Promise<StoreResource[]> {
  const ofConfig = Object.entries(agent.memoryStores ?? {});
  if (ofConfig.length + wanted.length > MAX_STORES) {
    throw new Refusal(
      "invalid",
      `resources: A session takes ${MAX_STORES} memory stores, of which its agent has ${ofConfig.length}. Remove some.`,
    );
  }
  const stores: Attachment[] = [];
  for (const [name, settings] of ofConfig) stores.push(await configStore(tx, owner, name, settings));
  for (const resource of wanted) {
    const id = resource.memory_store_id;
    if (stores.some((other) => other.memory_store_id === id))
      throw new Refusal("invalid", `resources: The session would have the memory store ${id} twice. Remove one.`);
    const store = await getRecord(tx, owner.tenant, "memory_store", id);
    // A back end that acts for one user must not be able to slip up and give them another's.
    if (!isAdmin(owner) && (store.user_id ?? owner.user) !== owner.user) throw noSuchRecord("memory_store", id);
    const { name, description } = refuseIfArchived(store).body;
    stores.push({ ...resource, name, description });
  }

  // A store's folder would hide anything of its name in the agent's own memory.
  const beside = stores.length > 0 && agent.memory && memoryTree(agent.memory, owner.tenant, owner.user);
  const paths = beside ? await readTree(tx, beside, stores.flatMap(foldersFor)) : new Map();
  const taken = new Set(paths.keys());
  return stores.map((store) => {
    const folder = foldersFor(store).find((name) => !taken.has(name)) ?? store.memory_store_id;
    taken.add(folder);
    return { ...store, folder };
  });
}

/** The names that a store's folder may have, the best first. */
function foldersFor({ name }: { name: string }): string[] {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? ["store"];
  const slug = words.join("-").slice(0, MAX_FOLDER);
  return Array.from({ length: MAX_STORES }, (_, index) => (index === 0 ? slug : `${slug}-${index + 1}`));
}

async function configStore(
  tx: Tx,
  { tenant, user }: Principal,
  name: string,
  { per, access, description, instructions }: CheckedMemoryStores[string],
): Promise<Attachment> {
  const [tags, user_id] = [[`${per} ${name}`], per === "user" ? user : undefined];
  const existing = selectRecords(tx, tenant, "memory_store", { tags, user: user_id }).orderBy("position").limit(1);
  let store = await existing.executeTakeFirst();
  if (!store) {
    // One lock for all of a tenant's, so that two agents that list them in different orders cannot deadlock.
    await sql`select pg_advisory_xact_lock(${sql.lit(FIRST_USE_LOCKS)}, hashtext(${tenant}))::text`.execute(tx);
    store = await existing.executeTakeFirst();
  }
  if (!store) {
    store = await createRecord(tx, tenant, "memory_store", {
      body: { name, description, metadata: {} },
      tags,
      user_id,
    });
    await emitWebhook(tx, tenant, { type: "memory_store.created", id: store.id });
  }
  const attached = { name, description, access, instructions: instructions ?? null, per };
  return { type: "memory_store", memory_store_id: store.id, ...attached };
}
