import { parse } from "node:querystring";
import { z } from "zod";
import { ConfigError } from "./config-error.ts";
import { type S3Settings, s3Settings } from "./environment-s3.ts";
import { count, oneOf } from "./fields.ts";

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"] as const;

export type { S3Settings };

export interface Environment {
  tracing?: { url: string; headers: Record<string, string>; service: string } | undefined;
  /** How many started processes a worker keeps ready for each agent in use. */
  spares: number;
  s3?: S3Settings | undefined;
  modelKey?: string;
  /** Has no trailing slash. */
  modelUrl: string;
  databaseUrl?: string;
  /** The same database, past any pooler. */
  databaseDirectUrl?: string | undefined;
  operatorKey?: string;
  secret?: string;
  /** The one that `secret` is replacing. */
  previousSecret?: string | undefined;
  /** How many sessions a worker keeps live. */
  capacity: number;
  logLevel: (typeof LOG_LEVELS)[number];
}

/** Keys travel in HTTP headers. */
const key = z
  .string()
  .regex(/^[!-~]+$/, "holds a space, a line break or a character that is not ASCII. Paste the key again, alone.");

const postgresUrl = (otherwise: string): z.ZodString =>
  z
    .string()
    .regex(
      /^postgres(ql)?:\/\//i,
      `is not a PostgreSQL URL. Give one like postgres://user:password@host:5432/database, or ${otherwise}.`,
    );

const variables = z.object({
  TENANTRY_MODEL_KEY: key.optional(),
  TENANTRY_MODEL_URL: z
    .string()
    .refine(isBaseUrl, "is not a base URL. Give one like https://api.anthropic.com, with no login, query or fragment.")
    .transform((url) => new URL(url).href.replace(/\/+$/, ""))
    .default("https://api.anthropic.com"),
  TENANTRY_DATABASE_URL: postgresUrl("unset it to use the embedded database").optional(),
  TENANTRY_DATABASE_DIRECT_URL: postgresUrl("unset it if there is no pooler").optional(),
  TENANTRY_OPERATOR_KEY: key.optional(),
  TENANTRY_SECRET: z.string().min(32, "is shorter than 32 characters. Make one with: openssl rand -hex 32").optional(),
  TENANTRY_PREVIOUS_SECRET: z.string().optional(),
  TENANTRY_S3_URL: z
    .string()
    .refine(isBaseUrl, "is not a bucket's URL. Give one like https://s3.eu-west-1.amazonaws.com/my-bucket.")
    .transform((url) => new URL(url).href.replace(/\/+$/, ""))
    .optional(),
  TENANTRY_S3_REGION: key.default("us-east-1"),
  TENANTRY_S3_ACCESS_KEY: key.optional(),
  TENANTRY_S3_SECRET_KEY: key.optional(),
  TENANTRY_S3_SESSION_TOKEN: key.optional(),
  TENANTRY_S3_CREDENTIALS_FILE: z.string().optional(),
  OTEL_EXPORTER_OTLP_ENDPOINT: z
    .string()
    .refine(isBaseUrl, "is not a base URL. Give one like http://localhost:4318.")
    .optional(),
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: z
    .string()
    .refine(isBaseUrl, "is not a URL. Give one like http://localhost:4318/v1/traces.")
    .optional(),
  OTEL_EXPORTER_OTLP_HEADERS: z.string().default(""),
  OTEL_SERVICE_NAME: z.string().default("tenantry"),
  TENANTRY_SPARES: z.string().transform(Number).pipe(count(0, 100)).default(2),
  TENANTRY_CAPACITY: z.string().transform(Number).pipe(count(1, 10_000)).default(200),
  TENANTRY_LOG_LEVEL: z.string().toLowerCase().pipe(oneOf(LOG_LEVELS)).default("info"),
});

export const VARIABLE_NAMES = Object.keys(variables.shape);

/** Reads the TENANTRY_* variables and a few of OpenTelemetry's, and no others. Throws a ConfigError, which never repeats a key, secret or URL. */
export function readEnvironment(env: Readonly<Record<string, string | undefined>>): Environment {
  const given = VARIABLE_NAMES.map((name) => [name, env[name]?.trim() || undefined]);
  const { data, error } = variables.safeParse(Object.fromEntries(given));
  if (error) {
    const mistakes = error.issues.map(({ path, message }) => `${path.join("")} ${message}`);
    throw ConfigError.listing("The environment", mistakes);
  }
  if (data.TENANTRY_DATABASE_DIRECT_URL && !data.TENANTRY_DATABASE_URL)
    throw ConfigError.listing("The environment", [
      "TENANTRY_DATABASE_DIRECT_URL is set without TENANTRY_DATABASE_URL. With no pooler, set only the latter.",
    ]);
  const traces =
    data.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? data.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/*$/, "/v1/traces");
  return {
    tracing: traces
      ? {
          url: traces,
          headers: parse(data.OTEL_EXPORTER_OTLP_HEADERS.replaceAll("+", "%2B"), ",") as Record<string, string>,
          service: data.OTEL_SERVICE_NAME,
        }
      : undefined,
    spares: data.TENANTRY_SPARES,
    s3: s3Settings(data),
    modelKey: data.TENANTRY_MODEL_KEY,
    modelUrl: data.TENANTRY_MODEL_URL,
    databaseUrl: data.TENANTRY_DATABASE_URL,
    databaseDirectUrl: data.TENANTRY_DATABASE_DIRECT_URL,
    operatorKey: data.TENANTRY_OPERATOR_KEY,
    secret: data.TENANTRY_SECRET,
    previousSecret: data.TENANTRY_PREVIOUS_SECRET,
    capacity: data.TENANTRY_CAPACITY,
    logLevel: data.TENANTRY_LOG_LEVEL,
  };
}

export function isBaseUrl(text: string): boolean {
  if (!/^https?:\/\/[^?#]+$/i.test(text) || !URL.canParse(text)) return false;
  const { username, password } = new URL(text);
  return !username && !password;
}
