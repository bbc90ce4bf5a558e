import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { S3Settings } from "../../config/environment.ts";
import type { Queries } from "../database.ts";
import { s3Requests } from "../s3/requests.ts";

/** Stored content cannot be read: the store is down, or a blob is lost. */
export class StorageFault extends Error {}

/** Keeps bytes under keys. Removing what is not there is no error. */
export interface Backend {
  put(key: string, data: Uint8Array): Promise<void>;
  get(key: string): Promise<Uint8Array>;
  remove(key: string): Promise<void>;
}

export function folderBackend(dataFolder: string): Backend {
  const pathOf = (key: string): string => join(dataFolder, "blobs", key.slice(-2), key);
  return {
    async put(key, data) {
      await mkdir(dirname(pathOf(key)), { recursive: true, mode: 0o700 });
      await writeFile(pathOf(key), data);
    },
    get: (key) => readFile(pathOf(key)),
    remove: (key) => rm(pathOf(key), { force: true }),
  };
}

export function databaseBackend(queries: Queries): Backend {
  return {
    put: async (key, data) => void (await queries.insertInto("blob_data").values({ key, data }).execute()),
    get: async (key) =>
      (await queries.selectFrom("blob_data").select("data").where("key", "=", key).executeTakeFirstOrThrow()).data,
    remove: async (key) => void (await queries.deleteFrom("blob_data").where("key", "=", key).execute()),
  };
}

export function s3Backend(settings: S3Settings): Backend {
  const send = s3Requests(settings);
  return {
    put: async (key, data) => void (await send("PUT", key, data)),
    get: (key) => send("GET", key),
    remove: async (key) => void (await send("DELETE", key)),
  };
}
