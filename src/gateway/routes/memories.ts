import type {
  BetaManagedAgentsDeletedMemory,
  BetaManagedAgentsMemoryListItem,
} from "@anthropic-ai/sdk/resources/beta/memory-stores/memories";
import { z } from "@hono/zod-openapi";
import type { Audit } from "../../audit/audit.ts";
import { Refusal } from "../../db/refusal.ts";
import { refuseIfArchived } from "../../tenants/records.ts";
import { getMemory, listMemories, type Memory } from "../../workspace/memory/memories.ts";
import { changeMemory, lockFor } from "../change-memory.ts";
import type { Collection } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import { asInManagedAgents } from "../wire/fields.ts";
import {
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

  return [
    post(
      { ...all, summary: "Create a memory", query: viewQuery("basic"), body: jsonBody(createBody) },
      async (request) => {
        refuseIfArchived(await lockFor(request));
        const { path, content } = request.body;
        return wireMemory(
          await changeMemory(audit, request, (draft) => draft.write(path, content ?? "")),
          request.query.view,
        );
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
        const old = await getMemory(tx, refuseIfArchived(await lockFor(request)).id, params.memory_id);
        const [path, content] = [body.path ?? old.path, body.content ?? (old.content as string)];
        // So a retry of an update that took effect succeeds, whatever its precondition.
        if (path === old.path && content === old.content) return wireMemory(old, query.view);
        checkPrecondition(old, body.precondition?.content_sha256);
        return wireMemory(
          await changeMemory(audit, request, (draft) => draft.write(path, content, draft.at(old.path))),
          query.view,
        );
      },
    ),
    remove(
      {
        ...one,
        summary: "Delete a memory; its versions stay",
        query: z.object({ expected_content_sha256: hash.optional() }),
      },
      async (request): Promise<BetaManagedAgentsDeletedMemory> => {
        const old = await getMemory(request.tx, (await lockFor(request)).id, request.params.memory_id);
        checkPrecondition(old, request.query.expected_content_sha256);
        await changeMemory(audit, request, (draft) => draft.remove(old));
        return { id: old.memory_id, type: "memory_deleted" };
      },
    ),
  ];
}
