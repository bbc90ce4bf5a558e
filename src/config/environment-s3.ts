import { ConfigError } from "./config-error.ts";

export interface S3Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

export type S3Settings = (S3Keys | { credentialsFile: string }) & {
  /** Of the bucket, or of a folder in it. Has no trailing slash. */
  url: string;
  region: string;
};

type Variables = { TENANTRY_S3_REGION: string } & {
  [Name in "URL" | "ACCESS_KEY" | "SECRET_KEY" | "SESSION_TOKEN" | "CREDENTIALS_FILE" as `TENANTRY_S3_${Name}`]?:
    | string
    | undefined;
};

const mistaken = (mistake: string): ConfigError => ConfigError.listing("The environment", [mistake]);

export function s3Settings(data: Variables): S3Settings | undefined {
  const { TENANTRY_S3_URL: url, TENANTRY_S3_REGION: region, TENANTRY_S3_CREDENTIALS_FILE: credentialsFile } = data;
  const { TENANTRY_S3_ACCESS_KEY: accessKeyId, TENANTRY_S3_SECRET_KEY: secretAccessKey } = data;
  const sessionToken = data.TENANTRY_S3_SESSION_TOKEN;
  const anyKey = accessKeyId ?? secretAccessKey ?? sessionToken;
  if (credentialsFile && anyKey)
    throw mistaken(
      "TENANTRY_S3_CREDENTIALS_FILE takes the place of the S3 keys and session token. Set it or them, not both.",
    );
  if (url && credentialsFile) return { url, region, credentialsFile };
  if (url && accessKeyId && secretAccessKey) return { url, region, accessKeyId, secretAccessKey, sessionToken };
  if (!url && !anyKey && !credentialsFile) return undefined;
  throw mistaken(
    "TENANTRY_S3_URL, TENANTRY_S3_ACCESS_KEY and TENANTRY_S3_SECRET_KEY go together. Set all three, or none. " +
      "TENANTRY_S3_CREDENTIALS_FILE can stand in for the two keys.",
  );
}
