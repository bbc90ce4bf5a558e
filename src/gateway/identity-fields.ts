// What a token's claims, or a host's answer, may say of a caller.
import { z } from "zod";
import { TENANT_ID } from "../config/auth.ts";
import { identifier } from "./wire/fields.ts";

export const id = z.union([identifier(256), z.int().transform(String)]);

export const tenantId = z
  .string()
  .regex(TENANT_ID, 'Start with a letter or digit and use only A-Z, a-z, 0-9, "_" and "-", 64 characters at most.');

export const roles = z
  .union([z.array(identifier(256)), z.string().transform((text) => text.split(/[\s,]+/).filter(Boolean))])
  .default([]);

/** Nothing depends on a name, so one that is unusable keeps nobody out. */
export const displayName = identifier(256).optional().catch(undefined);
