import { readFileSync } from "node:fs";
import { z } from "zod";
import type { S3Keys } from "../../config/environment-s3.ts";

export interface FileKeys extends S3Keys {
  expiresAt?: number | undefined;
  /** Why the file cannot be read now, so that these are its earlier keys. */
  fault?: string;
}

const NAME = "TENANTRY_S3_CREDENTIALS_FILE";

const word = z
  .string()
  .trim()
  .regex(/^[!-~]+$/);
const fields = z.object({
  AccessKeyId: word,
  SecretAccessKey: word,
  SessionToken: word.nullish(),
  Expiration: z.string().nullish(),
});
/** What `aws configure export-credentials` prints, or `aws sts assume-role`. */
const contents = z.union([fields, z.object({ Credentials: fields }).transform(({ Credentials }) => Credentials)]);

/** Reads the file now, and again at each call. One that is being replaced leaves the keys that it last held. */
export function keysInFile(file: string): () => FileKeys {
  let keys = readKeys(file);
  return () => {
    try {
      keys = readKeys(file);
      return keys;
    } catch (error) {
      return { ...keys, fault: (error as Error).message };
    }
  };
}

/** Its errors can reach a session's user, so they quote neither the path nor the text. */
function readKeys(file: string): FileKeys {
  try {
    const bytes = readFileSync(file);
    // Windows PowerShell's `>` writes UTF-16.
    const text = new TextDecoder(bytes[0] === 0xff ? "utf-16le" : "utf-8").decode(bytes);
    const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = contents.parse(JSON.parse(text));
    return {
      accessKeyId: AccessKeyId,
      secretAccessKey: SecretAccessKey,
      sessionToken: SessionToken ?? undefined,
      expiresAt: Expiration ? Date.parse(Expiration) : undefined,
    };
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(
      code
        ? `The file that ${NAME} names cannot be read (${code}). Check its path, and that this user may read it.`
        : `The file that ${NAME} names must hold JSON with AccessKeyId, SecretAccessKey and any SessionToken, as "aws configure export-credentials" prints it.`,
    );
  }
}
