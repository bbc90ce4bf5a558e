import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Agent } from "../../agents/agent.ts";
import type { Resource, StoreResource } from "../../db/tables/resources.ts";
import { INSIDE, type Mount } from "../../sandbox/bubblewrap.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Provider } from "./provision.ts";

/** Where a session's copies of its stores lie on this host. */
export const storesIn = (home: string): string => join(home, "stores");

/** A session's stores. The config has the last word on its own, so one that it has dropped or made read-only is so here. */
export function storesOf(resources: readonly Resource[], { memoryStores = {} }: Agent): StoreResource[] {
  return resources.flatMap((resource) => {
    if (resource.type !== "memory_store") return [];
    if (!resource.per) return [resource];
    const now = Object.hasOwn(memoryStores, resource.name) ? memoryStores[resource.name] : undefined;
    // With another `per`, the name is another store's.
    return now?.per === resource.per ? [{ ...resource, ...now, instructions: now.instructions ?? null }] : [];
  });
}

export function mountOf(sandbox: Sandbox, home: string, { folder, access }: StoreResource): Mount {
  return sandbox.mount(`${INSIDE.memory}/${folder}`, join(storesIn(home), folder), access === "read_write");
}

function noteOn({ name, description, instructions }: StoreResource, { path, writable }: Mount): string {
  const use = writable
    ? "Look there before you start, and keep there what will matter later, in text files of under 100 kB each."
    : "It is read-only. Look there before you start.";
  return [
    `The folder ${path} is the memory store ${JSON.stringify(name)}, which is kept across sessions. ${use}`,
    description && `What it holds: ${description}`,
    instructions && `How to use it: ${instructions}`,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Gives the process its stores' folders. `SessionFiles` fills them, and stores what is written there. */
export const provideMemoryStores: Provider = async ({ context: { sandbox }, lease, agent }) => {
  const stores = storesOf(lease.session.resources, agent);
  if (stores.length === 0) return undefined;
  return {
    key: JSON.stringify(stores.map(({ memory_store_id: _, ...shown }) => shown)),
    // Any other's name and description are a tenant's.
    forSpares: stores.every(({ per }) => per),
    async give({ home }) {
      const folders = stores.map((store) => mountOf(sandbox, home, store));
      for (const { real } of folders) await mkdir(real, { recursive: true });
      // So that the agent can search all its stores at once.
      const around = agent.memory ? [] : [sandbox.mount(INSIDE.memory, storesIn(home), false)];
      await Promise.all(around.map(({ real }) => sandbox.handOver(real)));
      return {
        folders: [...around, ...folders],
        notes: stores.map((store) => noteOn(store, mountOf(sandbox, home, store))),
      };
    },
  };
};
