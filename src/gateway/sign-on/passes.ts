// A sign-in to the console is kept by the browser, sealed with the server's secret, so any gateway of a fleet can go on with it.
import { createHash } from "node:crypto";
import type { CheckedIssuer } from "../../config/auth.ts";
import { tokenCipher, tryOpen } from "../../db/cipher.ts";
import { Refusal } from "../../db/refusal.ts";
import type { ServerSecret } from "../../db/secret.ts";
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

const seal = (secret: ServerSecret, purpose: string, held: object, expiresAt: number): string =>
  tokenCipher(secret, `sign-in ${purpose}`).seal("", JSON.stringify({ held, exp: Math.floor(expiresAt / 1000) }));

/** Undefined if it has expired, or was not sealed for this purpose with a secret that is accepted. */
function unseal<Held>(secret: ServerSecret, purpose: string, sealed: string): { held: Held; exp: number } | undefined {
  const opened = JSON.parse(tryOpen(tokenCipher(secret, `sign-in ${purpose}`), "", sealed) ?? "{}");
  return Date.now() < opened.exp * 1000 ? opened : undefined;
}

export const sealAttempt = (secret: ServerSecret, attempt: Attempt): string =>
  seal(secret, "attempt", attempt, Date.now() + ATTEMPT_MINUTES * 60_000);

export function openAttempt(secret: ServerSecret, sealed: string): Attempt {
  const opened = unseal<Attempt>(secret, "attempt", sealed);
  if (opened) return opened.held;
  throw new Refusal(
    "invalid",
    `This sign-in took over ${ATTEMPT_MINUTES} minutes, or did not begin here. Sign in again.`,
  );
}

/** It holds the claims and not what they grant, so a change of the config applies to it at once. */
export function sealPass(secret: ServerSecret, { issuer, claims, expiresAt }: Vouched): string {
  const head = `${PASS_PREFIX}${issuerId(issuer)}.`;
  const pass = head + seal(secret, head, claims, expiresAt);
  if (pass.length <= MAX_PASS_CHARS) return pass;
  throw new Refusal(
    "forbidden",
    `Your identity provider lists more tenants and roles than fit in a sign-in of ${MAX_PASS_CHARS} characters. Ask its admin to send fewer, or the operator to grant the tenants in the config.`,
  );
}

export function openPass(secret: ServerSecret, issuers: readonly CheckedIssuer[], pass: string): Vouched {
  const head = pass.slice(0, pass.indexOf(".") + 1);
  const issuer = issuers.find((each) => each.login && head === `${PASS_PREFIX}${issuerId(each)}.`);
  const opened = issuer && unseal<Claims>(secret, head, pass.slice(head.length));
  if (!issuer || !opened) throw new Refusal("unauthenticated", "Your sign-in has ended. Sign in again.");
  return { issuer, claims: opened.held, expiresAt: opened.exp * 1000 };
}
