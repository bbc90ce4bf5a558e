// Credentials of the type `environment_variable`.
import { isIPv4 } from "node:net";
import { z } from "@hono/zod-openapi";
import { secretName, secretValue } from "../../config/secrets.ts";
import { Refusal } from "../../db/refusal.ts";
import type { VariableCredential } from "../../db/tables/credentials.ts";
import { parseHostPattern } from "../../net/hosts.ts";
import { given, text } from "./fields.ts";

const MAX_HOSTS = 16;

const host = text(255)
  .trim()
  .refine(
    (name) => isIPv4(name) || (name !== "*" && !/[:/]/.test(name) && parseHostPattern(name)),
    'Give a host such as "api.example.com", "*.example.com" or "192.0.2.1", with no scheme, port or path.',
  );
const networking = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("unrestricted") }),
  z.strictObject({ type: z.literal("limited"), allowed_hosts: z.array(host).max(MAX_HOSTS) }),
]);
const location = z.strictObject({ header: z.boolean().optional(), body: z.boolean().optional() }).optional();
const type = z.literal("environment_variable");

export const createVariable = z.strictObject({
  type,
  secret_name: secretName,
  secret_value: secretValue,
  networking,
  injection_location: location,
});

export const updateVariable = z.strictObject({
  type,
  secret_value: secretValue.nullish(),
  networking: networking.nullish(),
  injection_location: location,
});

type Location = VariableCredential["injection_location"];

/** `base`, with the parts that are named in their place. */
export function locationOf(base: Location, named: z.output<typeof location>): Location {
  const merged = { ...base, ...given(named ?? {}) };
  if (merged.header || merged.body) return merged;
  throw new Refusal("invalid", "auth.injection_location: The secret could go nowhere. Set header or body to true.");
}
