// Signing in with no key: through an issuer, or as whoever the server that the console is mounted in knows.
import { withQuery } from "../api/client.ts";
import { credential, HOST, issuerOf, SIGNED_OUT, signedOut, signIn } from "../api/credential.ts";
import { ApiError, messageOf, unreachable } from "../api/errors.ts";
import type { Me } from "../api/me.ts";
import { currentTenant } from "../api/tenant.ts";
import { leaveFor, returnAddress, returned } from "../api/trip.ts";

/** A renewed sign-in that is refused this soon would only go round and round. */
const RENEWAL_GAP_MS = 30_000;

interface Offered {
  issuers: { id: string; label: string }[];
  by_tenant: boolean;
  host: boolean;
}

export interface Ways extends Offered {
  /** Who the host says is signed in. */
  known?: Me | undefined;
}

async function ask<Answer>(path: string, body?: object): Promise<Answer> {
  const init = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const answer = await fetch(`v1/${path}`, init).catch(() => {
    throw unreachable();
  });
  const content = await answer.json().catch(() => null);
  if (!answer.ok) throw new ApiError(answer.status, messageOf(answer.status, content));
  return content;
}

const hasSignedOut = (): boolean => localStorage.getItem(SIGNED_OUT) !== null;

export async function findWays(): Promise<Ways> {
  const offered = await ask<Offered>(withQuery("sign-in", { tenant: currentTenant() }));
  const known = offered.host ? await ask<Me>("me").catch(() => undefined) : undefined;
  const isUndecided = !credential.get().key && !signedOut.aborted && !returned && !hasSignedOut();
  if (known && isUndecided) signIn(HOST);
  return { ...offered, known };
}

export function signInByHost(): void {
  localStorage.removeItem(SIGNED_OUT);
  signIn(HOST);
}

export async function signInAt(issuer: string, unasked = false): Promise<void> {
  const body = { issuer, console_url: returnAddress(), afresh: hasSignedOut() };
  const { authorization_url, attempt } = await ask<{ authorization_url: string; attempt: string }>("sign-in", body);
  leaveFor(authorization_url, { for: "sign-in", attempt, unasked });
}

/** The step that a sign-in takes by itself, if one is due: renewing one that has ended, or finishing one that has come back. */
export function dueStep(): (() => Promise<void>) | undefined {
  const purpose = returned?.purpose?.for === "sign-in" ? returned.purpose : undefined;
  if (!signedOut.aborted) return returned && (() => finish(purpose?.attempt, returned?.answer));
  const issuer = issuerOf(credential.get().refusedKey);
  const wasJustRenewed = purpose?.unasked && performance.now() < RENEWAL_GAP_MS;
  return issuer && !wasJustRenewed && !hasSignedOut() ? () => signInAt(issuer, true) : undefined;
}

async function finish(attempt: string | undefined, answer: URLSearchParams | undefined): Promise<void> {
  // The issuer has asked who they are, though its e-mailed link may have opened another tab.
  if (answer?.has("code")) localStorage.removeItem(SIGNED_OUT);
  if (!attempt) throw new Error("That sign-in did not begin in this tab. Sign in again here.");
  const { token } = await ask<{ token: string }>("sign-in/complete", { attempt, answer: String(answer) }).catch(
    (error: ApiError) => {
      // The issuer would otherwise send back the same person, who has no access, without asking.
      if (error.status === 403) localStorage.setItem(SIGNED_OUT, "");
      throw error;
    },
  );
  signIn(token);
}
