import { z } from "@hono/zod-openapi";
import { sql } from "kysely";
import type { Audit } from "../../audit/audit.ts";
import { readPage } from "../../db/page.ts";
import { within } from "../../db/time-range.ts";
import { redactVersions } from "../../workspace/memory/change-store.ts";
import { getVersion, selectVersions } from "../../workspace/memory/memories.ts";
import { storeConflict } from "../../workspace/memory/rules.ts";
import { auditVersion, authorOf, lockFor } from "../change-memory.ts";
import type { Collection } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route } from "../route.ts";
import { asInManagedAgents, given } from "../wire/fields.ts";
import { pageLength, viewQuery, wireVersion } from "../wire/memories.ts";
import { createdAtQuery, createdAtRange, encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const id = z.string().optional();
const listQuery = viewQuery("basic").extend({
  ...pageQuery.shape,
  ...createdAtQuery.shape,
  operation: z.enum(["created", "modified", "deleted"]).optional(),
  memory_id: id,
  session_id: id,
  api_key_id: id,
  service_account_id: id,
});

export function memoryVersionRoutes(stores: Collection<"memory_store">, audit: Audit): Route[] {
  const response = asInManagedAgents("MemoryVersion");
  const all = { ...stores.one, path: "/v1/memory_stores/{memory_store_id}/memory_versions", response } as const;
  const one = { ...all, path: `${all.path}/{memory_version_id}` } as const;
  return [
    get(
      { ...all, summary: "List a store's versions, newest first", query: listQuery, response: pageOf(response) },
      async ({ queries, record, query }) => {
        const { operation, memory_id, session_id, api_key_id, view } = query;
        // There are no service accounts here.
        if (query.service_account_id !== undefined) return { data: [], next_page: null };
        const matching = selectVersions(queries, record.id, view === "full")
          .where((row) => row.and(given({ operation, memory_id, session_id, api_key_id })))
          .where(within("created_at", createdAtRange(query)));
        const { rows, next } = await readPage(queries, matching, { ...query, limit: pageLength(query) });
        return { data: rows.map((version) => wireVersion(version, view)), next_page: encodeCursor(next) };
      },
    ),
    get({ ...one, summary: "Get a version", query: viewQuery("full") }, async ({ queries, record, params, query }) =>
      wireVersion(await getVersion(queries, record.id, params.memory_version_id), query.view),
    ),
    post(
      {
        ...one,
        path: `${one.path}/redact`,
        summary: "Remove an earlier version's content and path for good",
        body: jsonBody(z.strictObject({})),
      },
      async (request) => {
        const { tx, params } = request;
        const store = await lockFor(request);
        const version = await getVersion(tx, store.id, params.memory_version_id);
        if (!version.replaced_at)
          throw storeConflict(
            `This is the current version of ${version.memory_id}. Update or delete that memory first.`,
          );
        if (!version.redacted_at) {
          await redactVersions(tx, store, sql`id = ${version.id}`, await authorOf(request));
          await auditVersion(audit, request, "redacted", version);
        }
        return wireVersion(await getVersion(tx, store.id, version.id), "basic");
      },
    ),
  ];
}
