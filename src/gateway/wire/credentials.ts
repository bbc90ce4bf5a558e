import type { BetaManagedAgentsCredential } from "@anthropic-ai/sdk/resources/beta/vaults/credentials";
import { z } from "@hono/zod-openapi";
import type { CredentialBody } from "../../db/tables/credentials.ts";
import type { Stored } from "../../tenants/records.ts";
import { timesOf } from "../collection.ts";
import { metadata, metadataPatch, text, webUrl } from "./fields.ts";
import { createVariable, updateVariable } from "./variable-credentials.ts";

const name = text(255).min(1);
const token = z
  .string()
  .trim()
  .regex(/^[!-~]{1,16384}$/, "Give the token alone, in printable ASCII with no spaces.");
const time = z.iso.datetime({ offset: true }).nullish();
const withSecret = z.enum(["client_secret_basic", "client_secret_post"]);

export const createCredential = z.strictObject({
  display_name: name.nullish(),
  metadata,
  auth: z.discriminatedUnion("type", [
    z.strictObject({ type: z.literal("static_bearer"), mcp_server_url: webUrl, token }),
    z.strictObject({
      type: z.literal("mcp_oauth"),
      mcp_server_url: webUrl,
      access_token: token,
      expires_at: time,
      refresh: z
        .strictObject({
          client_id: text(1024),
          refresh_token: token,
          token_endpoint: webUrl,
          scope: text(8192).nullish(),
          resource: text(2048).nullish(),
          token_endpoint_auth: z.discriminatedUnion("type", [
            z.strictObject({ type: z.literal("none") }),
            z.strictObject({ type: withSecret, client_secret: text(1024) }),
          ]),
        })
        .nullish(),
    }),
    createVariable,
  ]),
});

export const updateCredential = z.strictObject({
  display_name: name.nullish(),
  metadata: metadataPatch,
  auth: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("static_bearer"), token: token.nullish() }),
      z.strictObject({
        type: z.literal("mcp_oauth"),
        access_token: token.nullish(),
        expires_at: time,
        refresh: z
          .strictObject({
            refresh_token: token.nullish(),
            scope: text(8192).nullish(),
            token_endpoint_auth: z.strictObject({ type: withSecret, client_secret: text(1024).nullish() }).optional(),
          })
          .nullish(),
      }),
      updateVariable,
    ])
    .optional(),
});

export function wireCredential(record: Stored<"credential">): BetaManagedAgentsCredential {
  const { display_name, metadata } = record.body;
  return {
    id: record.id,
    type: "vault_credential",
    vault_id: record.parent_id ?? "me",
    display_name,
    metadata,
    auth: wireAuth(record.body),
    ...timesOf(record),
  };
}

function wireAuth(body: CredentialBody): BetaManagedAgentsCredential["auth"] {
  if (body.type === "environment_variable") {
    const { type, secret_name, networking, injection_location } = body;
    return { type, secret_name, networking, injection_location };
  }
  const { type, url: mcp_server_url, expires_at } = body;
  if (type === "static_bearer") return { type, mcp_server_url };
  if (!body.refresh) return { type, mcp_server_url, expires_at, refresh: null };
  const { method, ...rest } = body.refresh;
  return { type, mcp_server_url, expires_at, refresh: { ...rest, token_endpoint_auth: { type: method } } };
}
