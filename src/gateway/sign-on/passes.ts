// A sign-in to the console is kept by the browser, sealed with the server's secret, so any gateway of a fleet can go on with it.
import { createHash } from "node:crypto";
import { EncryptJWT, jwtDecrypt } from "jose";
import type { CheckedIssuer } from "../../config/auth.ts";
import { Refusal } from "../../db/refusal.ts";
import { deriveKey } from "../../db/secret.ts";
import type { Vouched } from "../tokens.ts";
import type { Claims } from "./claims.ts";

export const PASS_PREFIX = "tns_";
/** Proxies commonly take header lines of 8 KiB. */
const MAX_PASS_CHARS = 8000;
const ATTEMPT_MINUTES = 30;

/** What a sign-in that has left for the issuer needs on its return. */
export interface Attempt {
  issuer: string;
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
}

/** Names an entry of `auth`, whatever its place in the list. */
export const issuerId = ({ issuer, audience }: CheckedIssuer): string =>
  createHash("sha256")
    .update(JSON.stringify([issuer, audience]))
    .digest("hex")
    .slice(0, 16);

const keyFor = (secret: string, purpose: string): Uint8Array => deriveKey(secret, `sign-in ${purpose}`);

const seal = (held: object, expiresAt: number, key: Uint8Array): Promise<string> =>
  new EncryptJWT({ held })
    .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
    .setExpirationTime(new Date(expiresAt))
    .encrypt(key);

/** Undefined if it has expired, or was not sealed with this key. */
const unseal = <Held>(sealed: string, key: Uint8Array): Promise<{ held: Held; exp?: number } | undefined> =>
  jwtDecrypt<{ held: Held }>(sealed, key, { keyManagementAlgorithms: ["dir"] }).then(
    ({ payload }) => payload,
    () => undefined,
  );

export const sealAttempt = (secret: string, attempt: Attempt): Promise<string> =>
  seal(attempt, Date.now() + ATTEMPT_MINUTES * 60_000, keyFor(secret, "attempt"));

export async function openAttempt(secret: string, sealed: string): Promise<Attempt> {
  const opened = await unseal<Attempt>(sealed, keyFor(secret, "attempt"));
  if (opened) return opened.held;
  throw new Refusal(
    "invalid",
    `This sign-in took over ${ATTEMPT_MINUTES} minutes, or did not begin here. Sign in again.`,
  );
}

/** It holds the claims and not what they grant, so a change of the config applies to it at once. */
export async function sealPass(secret: string, { issuer, claims, expiresAt }: Vouched): Promise<string> {
  const head = `${PASS_PREFIX}${issuerId(issuer)}.`;
  const pass = head + (await seal(claims, expiresAt, keyFor(secret, head)));
  if (pass.length <= MAX_PASS_CHARS) return pass;
  throw new Refusal(
    "forbidden",
    `Your identity provider lists more tenants and roles than fit in a sign-in of ${MAX_PASS_CHARS} characters. Ask its admin to send fewer, or the operator to grant the tenants in the config.`,
  );
}

export async function openPass(secret: string, issuers: readonly CheckedIssuer[], pass: string): Promise<Vouched> {
  const head = pass.slice(0, pass.indexOf(".") + 1);
  const issuer = issuers.find((each) => each.login && head === `${PASS_PREFIX}${issuerId(each)}.`);
  const opened = issuer && (await unseal<Claims>(pass.slice(head.length), keyFor(secret, head)));
  if (!issuer || !opened) throw new Refusal("unauthenticated", "Your sign-in has ended. Sign in again.");
  return { issuer, claims: opened.held, expiresAt: Number(opened.exp) * 1000 };
}
