import type { BetaDeletedFile, BetaFileMetadata } from "@anthropic-ai/sdk/resources/beta/files";
import { z } from "@hono/zod-openapi";
import { create as contentDisposition } from "content-disposition";
import { hashOf } from "../../db/blobs/blobs.ts";
import { BATCH, BlobWriter } from "../../db/blobs/writer.ts";
import { notify } from "../../db/notices.ts";
import { readPage } from "../../db/page.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { findAttachedFile } from "../../gate/inbox/attached-file.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { mediaTypeOf } from "../../workspace/charset.ts";
import {
  createFile,
  deleteFile,
  entryOf,
  getFile,
  type StoredFile,
  type Upload,
  visibleFiles,
} from "../../workspace/files.ts";
import { relativePath } from "../../workspace/relative-path.ts";
import { type Access, anyUser } from "../access.ts";
import { dropUnused } from "../drop-unused.ts";
import { eraseResponses } from "../idempotency.ts";
import type { BodyReader } from "../json-body.ts";
import { downloadBody } from "../memory/download.ts";
import { formDoc, readForm } from "../multipart.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { asInManagedAgents } from "../wire/fields.ts";
import { encodeCursor, longLimit, pageOf, pageQuery } from "../wire/paging.ts";

const MAX_FILE_BYTES = 500 * 2 ** 20;

const fields = z.strictObject({
  expires_in_seconds: z.coerce
    .number()
    .int()
    .min(1)
    .max(90 * 86_400)
    .optional(),
});

function wireFile({ id, filename, mime_type, size, session_id, created_at, expires_at }: StoredFile): BetaFileMetadata {
  return {
    id,
    type: "file",
    filename,
    mime_type: mediaTypeOf(mime_type),
    size_bytes: size,
    downloadable: true,
    scope: session_id ? { type: "session", id: session_id } : null,
    created_at: created_at.toISOString(),
    expires_at: expires_at?.toISOString() ?? null,
  };
}

const fileOwnerOrAdmin: Access<{ file: StoredFile }, "file_id"> = async (caller, params, queries) => ({
  file: await getFile(queries, anyUser(caller).principal, params.file_id),
});

/** Also lets in whoever reads the conversation that it is attached to, for an approval or a handoff. */
const fileReader: typeof fileOwnerOrAdmin = async (caller, params, queries) => {
  try {
    return await fileOwnerOrAdmin(caller, params, queries);
  } catch (error) {
    const file = await findAttachedFile(queries, anyUser(caller).principal, params.file_id);
    if (!file) throw error;
    return { file };
  }
};

const response = asInManagedAgents("File");
const all = { path: "/v1/files", access: anyUser, response } as const;
const one = { path: "/v1/files/{file_id}", access: fileOwnerOrAdmin, response } as const;

export function fileRoutes({ blobs }: Services): Route[] {
  const body: BodyReader<{ upload: Upload; writer: BlobWriter; seconds: number | undefined }> = {
    doc: formDoc(fields.extend({ file: z.string().openapi({ format: "binary" }) })),
    formBytes: BATCH.bytes,
    cleanUp: (http, { writer }) => dropUnused(blobs, http, writer),
    async read(http) {
      const writer = new BlobWriter(blobs, (http.var.caller as Principal).tenant);
      const form = await readForm(http, {
        name: "file",
        limits: { files: 1, bytes: MAX_FILE_BYTES },
        fields,
        take: async ({ filename, mimeType, charset, content }) => ({
          filename: relativePath(filename.replace(/^.*[/\\]/s, "")),
          mimeType,
          charset,
          ...(await writer.add(content)),
        }),
      }).catch(async (error: unknown) => {
        await dropUnused(blobs, http, writer);
        throw error;
      });
      await writer.flush();
      return {
        body: { upload: form.files[0], writer, seconds: form.fields.expires_in_seconds },
        digest: hashOf(Buffer.from(JSON.stringify(form))),
      };
    },
  };

  return [
    post({ ...all, summary: "Upload a file", body }, async ({ tx, principal, body: { upload, writer, seconds } }) => {
      await keepTenant(tx, principal.tenant);
      const file = await createFile(tx, principal, upload, seconds ? new Date(Date.now() + seconds * 1000) : null);
      await writer.release(tx);
      return wireFile(file);
    }),
    get(
      {
        ...all,
        summary: "List your uploads and outputs; for an admin, all",
        query: pageQuery.extend({
          limit: longLimit.default(20),
          scope_id: z.string().optional(),
          "ids[]": z.array(z.string()).max(100).optional(),
        }),
        response: pageOf(response),
      },
      async ({ queries, principal, query }) => {
        let files = visibleFiles(queries, principal);
        if (query.scope_id !== undefined) files = files.where("session_id", "=", query.scope_id);
        if (query["ids[]"]) files = files.where("id", "in", query["ids[]"]);
        const limit = query["ids[]"]?.length ?? query.limit;
        const { rows, next } = await readPage(queries, files, { ...query, limit });
        return { data: rows.map(wireFile), next_page: encodeCursor(next) };
      },
    ),
    get({ ...one, access: fileReader, summary: "Get a file's details" }, async ({ file }) => wireFile(file)),
    get(
      {
        ...one,
        path: `${one.path}/content`,
        access: fileReader,
        summary: "Download a file",
        response: z.string().openapi({ format: "binary" }),
        mediaType: "application/octet-stream",
      },
      async ({ queries, http, file }) => {
        const { chunks, size } = await entryOf(queries, file);
        return http.body(downloadBody(http, blobs, file.tenant_id, { chunks, size }), 200, {
          "content-type": mediaTypeOf(file.mime_type),
          "content-length": String(size),
          "content-disposition": contentDisposition(file.filename.replace(/^.*\//s, "")),
          // An agent may have written a page, and the console shares this origin.
          "content-security-policy": "sandbox; default-src 'none'",
        });
      },
    ),
    remove({ ...one, summary: "Delete a file" }, async ({ tx, file }): Promise<BetaDeletedFile> => {
      await deleteFile(tx, file);
      await eraseResponses(tx, file.id);
      await notify(tx, DELETIONS_TOPIC, file.tenant_id);
      return { id: file.id, type: "file_deleted" };
    }),
  ];
}
