import { createRemoteJWKSet, errors, type JWTPayload, jwtVerify } from "jose";
import type { z } from "zod";
import type { CheckedAuth } from "../config/auth.ts";
import { Refusal } from "../db/refusal.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { displayName, id, roles } from "./identity-fields.ts";

/** A token signed with an unknown key makes the gateway fetch the keys again, but no more often than this. */
const REFETCH_MS = 2000;
/** How long a key that the issuer has withdrawn may still be accepted. */
const CACHE_MS = 5 * 60_000;
/** An issuer whose clock runs a little fast gives tokens that are not valid yet. */
const SKEW_SECONDS = 5;

export type VerifyToken = (
  token: string,
) => Promise<{ principal: Principal; name: string | undefined; expiresAt: number }>;

export function tokenVerifier({ jwks, issuer, audience, algorithms, claims }: CheckedAuth): VerifyToken {
  const keys = createRemoteJWKSet(new URL(jwks), { cooldownDuration: REFETCH_MS, cacheMaxAge: CACHE_MS });
  const options = { issuer, audience, algorithms, requiredClaims: ["exp"], clockTolerance: SKEW_SECONDS };
  return async (token) => {
    const { payload } = await jwtVerify(token, keys, options).catch((error: unknown) => {
      throw refusalFor(error);
    });
    const expiresAt = Number(payload.exp) * 1000;
    if (expiresAt <= Date.now()) throw refused("It has expired.");
    const principal = {
      tenant: claim(payload, claims.tenant, id),
      user: claim(payload, claims.user, id),
      roles: claims.roles ? claim(payload, claims.roles, roles) : [],
    };
    return { principal, name: displayName.parse(payload.name), expiresAt };
  };
}

function claim<Value>(payload: JWTPayload, name: string, schema: z.ZodType<Value>): Value {
  const nested = name
    .split(".")
    .reduce<unknown>((value, key) => (value as JWTPayload | null | undefined)?.[key], payload);
  const { success, data } = schema.safeParse(payload[name] ?? nested);
  if (!success) throw refused(`Its claim "${name}" is missing or unusable.`);
  return data;
}

function refusalFor(error: unknown): Refusal {
  const unreachable = ["ERR_JOSE_GENERIC", "ERR_JWKS_TIMEOUT", "ERR_JWKS_INVALID"];
  if (error instanceof errors.JWTExpired) return refused("It has expired.");
  if (error instanceof errors.JOSEError && !unreachable.includes(error.code)) return refused(`${error.message}.`);
  return new Refusal(
    "unavailable",
    "The issuer's keys could not be fetched. Try again; the operator should check auth.jwks.",
  );
}

function refused(cause: string): Refusal {
  return new Refusal("unauthenticated", `This token was refused. ${cause} Sign in again.`);
}
