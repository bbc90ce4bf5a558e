// What a model provider is signed in with. Nothing here reads a file or a variable: the host's credentials come only
// through a function that the operator writes, and a tenant's provider, being JSON, can hold none.
import { createPrivateKey } from "node:crypto";
import { z } from "zod";
import { isBaseUrl } from "./environment.ts";
import { chosen, expected, filledText, section } from "./fields.ts";

/** A value may be `undefined`, as a variable of the environment is, and is then reported at start. */
export interface AwsCredentials {
  accessKeyId: string | undefined;
  secretAccessKey: string | undefined;
  sessionToken?: string | undefined;
  expiration?: Date | undefined;
}

/** A key file of a Google service account. */
export interface ServiceAccount {
  client_email: string | undefined;
  private_key: string | undefined;
  project_id?: string | undefined;
  token_uri?: string | undefined;
}

/** A `GoogleAuth`, or one of its clients. */
export interface GoogleClient {
  getAccessToken(): Promise<string | { token?: string | null } | null | undefined>;
}

/** An application that is registered in Microsoft Entra. */
export interface EntraCredentials {
  tenantId: string | undefined;
  clientId: string | undefined;
  clientSecret: string | undefined;
  /** Default: https://login.microsoftonline.com */
  authorityHost?: string | undefined;
}

export type Supplier<Value> = () => Value | Promise<Value>;

const MAX_SECRET = 16_384;

/** It travels in an HTTP header. */
export function secret(what: string): z.ZodString {
  return filledText(what)
    .max(MAX_SECRET, `is longer than ${MAX_SECRET} characters. Give ${what}.`)
    .regex(/^[!-~]*$/, "holds a space, a line break or a character that is not ASCII. Paste it again, alone.");
}

export function baseUrl(example: string): z.ZodType<string, string> {
  return filledText(`a URL such as ${example}`)
    .max(2048, "is longer than 2048 characters.")
    .refine(isBaseUrl, `is not a base URL. Give one like ${example}, with no login, query or fragment.`)
    .transform((url) => new URL(url).href.replace(/\/+$/, ""));
}

function orFunction<Output>(given: z.ZodType<Output>): z.ZodType<Output | Supplier<unknown>> {
  return chosen<Output | Supplier<unknown>>((value) =>
    typeof value === "function" ? z.custom<Supplier<unknown>>() : given,
  );
}

const awsShape = {
  accessKeyId: secret("the access key's id"),
  secretAccessKey: secret("the access key's secret"),
  sessionToken: z.preprocess((token) => token || undefined, secret("the session's token").optional()),
};

/** What AWS's own providers give has more keys. */
export const suppliedAwsKeys = z.object({ ...awsShape, expiration: z.coerce.date().optional() });

export const awsCredentials = orFunction(
  section("{ accessKeyId, secretAccessKey }", { ...awsShape, expiration: z.unknown().optional() }).transform(
    ({ expiration: _, ...keys }) => keys,
  ),
);

const privateKey = filledText("the key in PEM form")
  .max(MAX_SECRET, `is longer than ${MAX_SECRET} characters.`)
  .transform((pem, context) => {
    try {
      // In a variable of the environment, line breaks often stay escaped.
      const key = createPrivateKey(pem.replace(/(\\r)?\\n/g, "\n"));
      if (key.asymmetricKeyType === "rsa" && Number(key.asymmetricKeyDetails?.modulusLength) >= 2048)
        return key.export({ type: "pkcs8", format: "pem" }).toString();
    } catch {}
    context.addIssue("is not an RSA private key of 2048 bits or more in PEM form. Give the key file as it was made.");
    return z.NEVER;
  });

/** Google's other kinds of file name programs to run and files to read. Of this kind, only these keys are kept. */
const serviceAccount = z
  .looseObject(
    { type: z.literal("service_account", 'is not "service_account". Give a service account\'s key.').optional() },
    { error: expected("a service account's key: its JSON, not the path of its file") },
  )
  .pipe(
    z.object({
      client_email: secret("the service account's address"),
      private_key: privateKey,
      project_id: secret("the project's id").optional(),
      token_uri: baseUrl("https://oauth2.googleapis.com/token").default("https://oauth2.googleapis.com/token"),
    }),
  );

export const googleCredentials = z.preprocess(googleForm, orFunction(serviceAccount));

export const entraCredentials = orFunction(
  section("{ tenantId, clientId, clientSecret }", {
    tenantId: filledText("the directory's id").regex(/^\w[\w.-]{0,255}$/, "is not a directory's id or domain."),
    clientId: secret("the application's id"),
    clientSecret: secret("the application's secret"),
    authorityHost: baseUrl("https://login.microsoftonline.com").default("https://login.microsoftonline.com"),
  }),
);

/** Text becomes what it says, and a client of Google's package the function that gives its token. */
function googleForm(value: unknown): unknown {
  const client = value as GoogleClient | null | undefined;
  if (typeof client?.getAccessToken === "function") {
    return async () => {
      const given = await client.getAccessToken();
      return given instanceof Object ? given.token : given;
    };
  }
  try {
    return typeof value === "string" ? JSON.parse(value.trim()) : value;
  } catch {
    return value;
  }
}
