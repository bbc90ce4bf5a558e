export const attach = ({ id }, more = {}) => ({ type: "memory_store", memory_store_id: id, ...more });

export async function everyItem(list) {
  const items = [];
  for await (const item of list) items.push(item);
  return items;
}

/** A store with these memories, made through an admin's official client. */
export async function newStore({ beta }, name: string, files: Record<string, string> = {}, more = {}) {
  const store = await beta.memoryStores.create({ name, ...more });
  for (const [path, content] of Object.entries(files))
    await beta.memoryStores.memories.create(store.id, { path, content });
  return store;
}

/** What a store holds, by path. */
export async function contentsOf({ beta }, { id }): Promise<Record<string, string>> {
  const memories = await everyItem(beta.memoryStores.memories.list(id, { view: "full" }));
  return Object.fromEntries(memories.map(({ path, content }) => [path, content]));
}

/** Oldest first. */
export async function versionsOf({ beta }, { id }, query = {}) {
  return (await everyItem(beta.memoryStores.memoryVersions.list(id, { view: "full", ...query }))).reverse();
}
