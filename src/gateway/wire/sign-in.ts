import { z } from "@hono/zod-openapi";
import { webUrl } from "./fields.ts";

export const WAYS = {
  path: "/v1/sign-in",
  summary: "The ways to sign in to the console, beside a key",
  query: z.object({ tenant: z.string().optional() }),
  response: z.object({
    issuers: z.array(z.object({ id: z.string(), label: z.string() })),
    by_tenant: z.boolean().describe("Whether another `tenant` would list more, and this one has no issuer of its own."),
    host: z.boolean().describe("Whether the server that this is mounted in can sign requests in."),
  }),
};
export const BEGIN = {
  path: "/v1/sign-in",
  summary: "Begin a sign-in to the console through an issuer",
  schema: z.strictObject({
    issuer: z.string(),
    console_url: webUrl.refine((url) => !/[?#]/.test(url), 'Give an address with no "?" or "#".'),
    afresh: z.boolean().default(false).describe("Have the issuer ask who they are, even if it remembers."),
  }),
  response: z.object({ authorization_url: z.string(), attempt: z.string() }),
};
export const COMPLETE = {
  path: "/v1/sign-in/complete",
  summary: "Exchange an attempt, and the query that the issuer answered it with, for a token",
  schema: z.strictObject({ attempt: z.string(), answer: z.string() }),
  response: z.object({ token: z.string() }),
};
