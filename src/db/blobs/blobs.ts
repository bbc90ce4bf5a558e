import { createHash } from "node:crypto";
import type { S3Settings } from "../../config/environment.ts";
import type { Queries } from "../database.ts";
import type { BlobPlace } from "../tables/files.ts";
import { type Backend, databaseBackend, folderBackend, StorageFault, s3Backend } from "./backends.ts";

/** Content by its hash, apart for each tenant, so that nobody can probe for what another has stored. */
export interface Blobs {
  queries: Queries;
  /** Where new blobs go. Older ones are read wherever they went. */
  place: BlobPlace;
  at(place: BlobPlace): Backend;
}

export interface BlobOptions {
  embedded: boolean;
  dataFolder: string;
  s3: S3Settings | undefined;
}

export function openBlobs(queries: Queries, options: BlobOptions): Blobs {
  const { embedded, dataFolder, s3 } = options;
  const backends = { folder: folderBackend(dataFolder), database: databaseBackend(queries), s3: s3 && s3Backend(s3) };
  return {
    queries,
    place: s3 ? "s3" : embedded ? "folder" : "database",
    at(place) {
      const backend = backends[place];
      if (!backend) throw new Error("Some files are in an S3 store. Set the TENANTRY_S3_* variables to reach it.");
      return backend;
    },
  };
}

export const hashOf = (data: Uint8Array): string => createHash("sha256").update(data).digest("hex");

/** A file's content, one blob at a time. */
export async function* readChunks(
  { queries, at }: Blobs,
  tenant: string,
  chunks: readonly string[],
): AsyncGenerator<Uint8Array> {
  for (const hash of chunks) {
    const { key, place } = await queries
      .selectFrom("blobs")
      .select(["key", "place"])
      .where((row) => row.and({ tenant_id: tenant, hash, state: "ready" }))
      .executeTakeFirstOrThrow(() => new StorageFault(`The blob ${hash} is missing. Restore it from a backup.`));
    const data = await (async () => at(place).get(key))().catch((cause: Error) => {
      throw new StorageFault(cause.message, { cause });
    });
    if (hashOf(data) !== hash) throw new StorageFault(`The blob ${key} is damaged. Restore it from a backup.`);
    yield data;
  }
}
