import type { BetaManagedAgentsMemory as Memory } from "@anthropic-ai/sdk/resources/beta/memory-stores/memories";
import type { BetaManagedAgentsMemoryStore } from "@anthropic-ai/sdk/resources/beta/memory-stores/memory-stores";
import type { Command } from "commander";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command, count, group } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

type Store = BetaManagedAgentsMemoryStore & { user: string | null };

export function memoryCommand(): Command {
  const list = command("list", "list memory stores", "tenantry memory list --user alice")
    .option("--user <user>", "only this user's own")
    .option("--limit <count>", "how many at most", count, 100)
    .action(async ({ user, limit, ...flags }: Format & { user?: string; limit: number }) =>
      printList<Store>(
        flags,
        await new Api().list("memory_stores", { user }, limit),
        {
          ID: (store) => store.id,
          NAME: (store) => store.name,
          USER: (store) => store.user ?? "(the tenant)",
          DESCRIPTION: (store) => store.description,
        },
        "There is no memory store.",
      ),
    );

  const show = command(
    "show <store> [path]",
    "list a store's memories, or print one",
    "tenantry memory show memstore_9f2c…",
    "tenantry memory show memstore_9f2c… /preferences.md",
  ).action(async (store: string, path: string | undefined, flags: Format) => {
    const [api, route] = [new Api(), pathOf("memory_stores", store, "memories")];
    const memories = await api.list<Memory>(route);
    if (path === undefined) {
      const columns = {
        PATH: (memory: Memory) => memory.path,
        BYTES: (memory: Memory) => memory.content_size_bytes,
        "CHANGED (UTC)": (memory: Memory) => shortTime(memory.updated_at),
      };
      return printList(flags, memories, columns, "The store is empty.");
    }
    const found = memories.find((memory) => memory.path === path.normalize("NFC").replace(/^\/?/, "/"));
    if (!found) throw new Exit("failed", `The store has no memory at ${path}. Leave out the path to list them.`);
    const memory = await api.get<Memory>(`${route}/${found.id}`);
    printOne(flags, memory, (memory.content ?? "").replace(/\r?\n$/, ""));
  });

  return group("memory", "read memory stores, as a tenant's admin", ["tenantry memory list"], list, show);
}
