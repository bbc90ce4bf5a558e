import { createRemoteJWKSet, decodeJwt, errors, type JWTPayload, jwtVerify } from "jose";
import type { CheckedIssuer } from "../config/auth.ts";
import { Refusal } from "../db/refusal.ts";
import { type Claims, pickClaims } from "./sign-on/claims.ts";

/** A token signed with an unknown key makes the gateway fetch the keys again, but no more often than this. */
const REFETCH_MS = 2000;
/** How long a key that the issuer has withdrawn may still be accepted. */
const CACHE_MS = 5 * 60_000;
/** An issuer whose clock runs a little fast gives tokens that are not valid yet. */
const SKEW_SECONDS = 5;

/** What an issuer has vouched for, and until when. */
export interface Vouched {
  issuer: CheckedIssuer;
  claims: Claims;
  expiresAt: number;
}

/** Checks a token against one issuer's keys. An ID token's `audience` is the client's id. */
export type CheckToken = (token: string, audience?: string) => Promise<JWTPayload>;

export function tokenChecker({ jwks, issuer, audience: usual, algorithms }: CheckedIssuer): CheckToken {
  const keys = createRemoteJWKSet(new URL(jwks), { cooldownDuration: REFETCH_MS, cacheMaxAge: CACHE_MS });
  const options = { issuer, algorithms, requiredClaims: ["exp"], clockTolerance: SKEW_SECONDS };
  return async (token, audience = usual) => {
    const { payload } = await jwtVerify(token, keys, { ...options, audience }).catch((error: unknown) => {
      throw refusalFor(error);
    });
    if (Number(payload.exp) * 1000 <= Date.now()) throw refused("It has expired.");
    return payload;
  };
}

/** A token is judged by the first entry with its issuer and audience, and by no other. */
export function tokenVerifier(issuers: readonly CheckedIssuer[]): (token: string) => Promise<Vouched> {
  const entries = issuers.map((issuer) => ({ issuer, check: tokenChecker(issuer) }));
  return async (token) => {
    const { iss, aud } = unverified(token);
    const ofIssuer = entries.filter(({ issuer }) => issuer.issuer === iss);
    const entry = ofIssuer.find(({ issuer }) => [aud].flat().includes(issuer.audience));
    if (!entry) throw refused(`Its "${ofIssuer.length > 0 ? "aud" : "iss"}" claim is not one that this server takes.`);
    const payload = await entry.check(token);
    return { issuer: entry.issuer, claims: pickClaims(entry.issuer, payload), expiresAt: Number(payload.exp) * 1000 };
  };
}

function unverified(token: string): JWTPayload {
  try {
    return decodeJwt(token);
  } catch (error) {
    throw refusalFor(error);
  }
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
