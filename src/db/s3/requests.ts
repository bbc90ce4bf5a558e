import { AwsClient } from "aws4fetch";
import type { S3Settings } from "../../config/environment.ts";
import { describeFetchError } from "../../net/guard.ts";
import { type FileKeys, keysInFile } from "./credentials-file.ts";

const PATIENCE_MS = 60_000;
const RETRIES = 3;

/** `code` is the store's own word for its refusal. */
export class S3Refusal extends Error {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

type Send = (method: string, key: string, body?: Uint8Array) => Promise<Uint8Array>;

/** Signs with the keys that the settings give, and never looks for others. */
export function s3Requests(settings: S3Settings): Send {
  const { url, region } = settings;
  const inFile = "credentialsFile" in settings;
  const currentKeys = inFile ? keysInFile(settings.credentialsFile) : (): FileKeys => settings;
  const signingKeys = new Map<string, ArrayBuffer>();
  return async (method, key, body) => {
    const keys = currentKeys();
    const client = new AwsClient({ ...keys, service: "s3", region, retries: RETRIES, cache: signingKeys });
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const [answer, data] = await exchange(client, `${url}/${key}`, { method, body, signal });
    if (answer.ok || (method === "DELETE" && answer.status === 404)) return data;
    const code = /<Code>(\w+)</.exec(data.toString())?.[1] ?? "";
    // Not every store has a word for it.
    const lapsed =
      [400, 401, 403].includes(answer.status) && keys.expiresAt !== undefined && keys.expiresAt <= Date.now();
    if (lapsed || code === "ExpiredToken" || code === "TokenRefreshRequired") {
      const remedy = inFile
        ? `${keys.fault ?? "Write new ones to TENANTRY_S3_CREDENTIALS_FILE."} No restart is needed.`
        : "Restart with new ones, or keep them in TENANTRY_S3_CREDENTIALS_FILE, where they can be renewed with no restart.";
      throw new S3Refusal("ExpiredToken", `The S3 credentials have expired. ${remedy}`);
    }
    const remedy =
      keys.accessKeyId.startsWith("ASIA") && !keys.sessionToken
        ? `The access key is a temporary one, so give its ${inFile ? "SessionToken" : "TENANTRY_S3_SESSION_TOKEN"} too.`
        : "Check the bucket and the TENANTRY_S3_* variables.";
    throw new S3Refusal(code, `The S3 store answered ${answer.status} ${code} to a ${method}. ${remedy}`);
  };
}

/** The client tries again only after a 5xx or a 429. A folder may take thousands of requests, and one cut connection must not fail it. */
async function exchange(
  client: AwsClient,
  address: string,
  init: RequestInit & { signal: AbortSignal },
  retries = RETRIES,
): Promise<[Response, Buffer]> {
  try {
    const answer = await client.fetch(address, init);
    return [answer, Buffer.from(await answer.arrayBuffer())];
  } catch (error) {
    if (retries > 0 && !init.signal.aborted) return exchange(client, address, init, retries - 1);
    throw new Error(`The S3 store cannot be reached: ${describeFetchError(error)}. Check TENANTRY_S3_URL.`);
  }
}
