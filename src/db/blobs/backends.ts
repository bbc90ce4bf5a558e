import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { AwsClient } from "aws4fetch";
import type { S3Settings } from "../../config/environment.ts";
import { describeFetchError } from "../../net/guard.ts";
import type { Queries } from "../database.ts";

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

const S3_PATIENCE_MS = 60_000;
const S3_RETRIES = 3;

export function s3Backend({ url, region, accessKeyId, secretAccessKey }: S3Settings): Backend {
  const client = new AwsClient({ service: "s3", region, accessKeyId, secretAccessKey, retries: S3_RETRIES });
  // The client tries again only after a 5xx or a 429. A folder may take thousands of requests, and one cut connection must not fail it.
  const exchange = async (
    address: string,
    init: RequestInit & { signal: AbortSignal },
    retries = S3_RETRIES,
  ): Promise<[Response, Buffer]> => {
    try {
      const answer = await client.fetch(address, init);
      return [answer, Buffer.from(await answer.arrayBuffer())];
    } catch (error) {
      if (retries > 0 && !init.signal.aborted) return exchange(address, init, retries - 1);
      throw new Error(`The S3 store cannot be reached: ${describeFetchError(error)}. Check TENANTRY_S3_URL.`);
    }
  };
  const send = async (method: string, key: string, body?: Uint8Array): Promise<Uint8Array> => {
    const [answer, data] = await exchange(`${url}/${key}`, {
      method,
      body,
      signal: AbortSignal.timeout(S3_PATIENCE_MS),
    });
    if (answer.ok || (method === "DELETE" && answer.status === 404)) return data;
    const code = /<Code>(\w+)</.exec(data.toString())?.[1] ?? "";
    throw new Error(
      `The S3 store answered ${answer.status} ${code} to a ${method}. Check the bucket and the TENANTRY_S3_* variables.`,
    );
  };
  return {
    put: async (key, data) => void (await send("PUT", key, data)),
    get: (key) => send("GET", key),
    remove: async (key) => void (await send("DELETE", key)),
  };
}
