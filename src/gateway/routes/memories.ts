import type {
  BetaManagedAgentsDeletedMemory,
  BetaManagedAgentsMemoryListItem,
} from "@anthropic-ai/sdk/resources/beta/memory-stores/memories";
import { z } from "@hono/zod-openapi";
import type { Audit } from "../../audit/audit.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { refuseIfArchived, type Stored } from "../../tenants/records.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { changeStore } from "../../workspace/memory/change-store.ts";
import type { Draft } from "../../workspace/memory/draft.ts";
import { getMemory, listMemories, type Memory } from "../../workspace/memory/memories.ts";
import type { Collection } from "../collection.ts";
import type { Http } from "../context.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import { asInManagedAgents } from "../wire/fields.ts";
import {
  authorOf,
  createBody,
  hash,
  listQuery,
  pageLength,
  pathCursor,
  updateBody,
  viewQuery,
  wireMemory,
} from "../wire/memories.ts";
import { pageOf } from "../wire/paging.ts";

interface Request {
  tx: Tx;
  http: Http;
  principal: Principal;
  record: Stored<"memory_store">;
}

function checkPrecondition(memory: Memory, expected: string | undefined): void {
  if (expected === undefined || expected === memory.sha256) return;
  throw new Refusal(
    "conflict",
    "The memory no longer has that content_sha256. Read it again, and repeat your change.",
    {
      type: "memory_precondition_failed_error",
    },
  );
}

export function memoryRoutes(stores: Collection<"memory_store">, audit: Audit): Route[] {
  const response = asInManagedAgents("Memory");
  const all = { ...stores.one, path: "/v1/memory_stores/{memory_store_id}/memories", response } as const;
  const one = { ...all, path: `${all.path}/{memory_id}` } as const;

  const lock = async ({ tx, record }: Request): Promise<Stored<"memory_store">> => {
    await keepTenant(tx, record.tenant_id);
    return stores.lock(tx, record);
  };
  /** Changes the locked store, and audits the version that this makes. A path may be as private as the content. */
  const change = async <T>({ tx, http, principal, record }: Request, edit: (draft: Draft) => T): Promise<T> => {
    const author = await authorOf(tx, http, principal);
    const [result, [version]] = await changeStore(tx, record, author, (draft) => [edit(draft), draft.added] as const);
    if (version) {
      const { tenant, user: actor, via } = principal;
      const details = { memory_store_id: record.id, memory_id: version.memory_id, memory_version_id: version.id, via };
      await audit(tx, { tenant, action: `memory.${version.operation}`, actor, details });
    }
    return result;
  };

  return [
    post(
      { ...all, summary: "Create a memory", query: viewQuery("basic"), body: jsonBody(createBody) },
      async (request) => {
        refuseIfArchived(await lock(request));
        const { path, content } = request.body;
        return wireMemory(await change(request, (draft) => draft.write(path, content ?? "")), request.query.view);
      },
    ),
    get(
      {
        ...all,
        summary: "List a store's memories",
        query: listQuery,
        response: pageOf(z.object({ path: z.string() })),
      },
      async ({ queries, record, query }) => {
        const { items, more } = await listMemories(queries, record.id, {
          prefix: query.path_prefix,
          shallow: query.depth === 1,
          after: query.page,
          limit: pageLength(query),
          withContent: query.view === "full",
        });
        const data = items.map(
          (item): BetaManagedAgentsMemoryListItem =>
            typeof item === "string" ? { type: "memory_prefix", path: item } : wireMemory(item, query.view),
        );
        return { data, next_page: more ? pathCursor(data.at(-1)?.path as string) : null };
      },
    ),
    get({ ...one, summary: "Get a memory", query: viewQuery("full") }, async ({ queries, record, params, query }) =>
      wireMemory(await getMemory(queries, record.id, params.memory_id), query.view),
    ),
    post(
      { ...one, summary: "Change or move a memory", query: viewQuery("basic"), body: jsonBody(updateBody) },
      async (request) => {
        const { tx, params, body, query } = request;
        const old = await getMemory(tx, refuseIfArchived(await lock(request)).id, params.memory_id);
        const [path, content] = [body.path ?? old.path, body.content ?? (old.content as string)];
        // So a retry of an update that took effect succeeds, whatever its precondition.
        if (path === old.path && content === old.content) return wireMemory(old, query.view);
        checkPrecondition(old, body.precondition?.content_sha256);
        return wireMemory(await change(request, (draft) => draft.write(path, content, draft.at(old.path))), query.view);
      },
    ),
    remove(
      {
        ...one,
        summary: "Delete a memory; its versions stay",
        query: z.object({ expected_content_sha256: hash.optional() }),
      },
      async (request): Promise<BetaManagedAgentsDeletedMemory> => {
        const old = await getMemory(request.tx, (await lock(request)).id, request.params.memory_id);
        checkPrecondition(old, request.query.expected_content_sha256);
        await change(request, (draft) => draft.remove(old));
        return { id: old.memory_id, type: "memory_deleted" };
      },
    ),
  ];
}
