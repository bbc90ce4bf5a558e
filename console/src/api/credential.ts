// One load of the page serves one sign-in, and the next reloads it. So whatever a person left under way, however many steps
// it has, can never go on under another's key.
import { createStore } from "./store.ts";
import { currentTenant } from "./tenant.ts";

/** In `sessionStorage`, so that two tabs can be two people, and closing one signs out. */
export const KEY = "tenantry-key";
/** Stands in for a key where the server that the console is mounted in knows the person. No key has a space. */
export const HOST = "the host";
/** In `localStorage`, since the issuer or the host still knows the person in every tab, and must not sign them straight back in. */
export const SIGNED_OUT = "tenantry-signed-out";

/** The id of the issuer that a sign-in came through. */
export const issuerOf = (key: string | null | undefined): string | undefined => /^tns_(\w+)\./.exec(key ?? "")?.[1];

/** A link can sign in with `#key=…`. That part of an address is never sent to a server, and is taken out of it at once. */
function takeKeyFromLink(): string | undefined {
  const [, key] = /^#key=([!-~]+)$/.exec(location.hash) ?? [];
  if (key) history.replaceState(null, "", "#/");
  return key;
}

const linked = takeKeyFromLink();
if (linked) sessionStorage.setItem(KEY, linked);

/** `refusal` is why the server ended the sign-in that had `refusedKey`. */
export const credential = createStore<{ key: string | null; refusal?: string; refusedKey?: string | null }>({
  key: sessionStorage.getItem(KEY),
});

export function authHeaders(): Record<string, string> {
  const [{ key }, tenant] = [credential.get(), currentTenant()];
  return {
    ...(key !== HOST && { authorization: `Bearer ${key}` }),
    // An address may hold what a header cannot.
    ...(tenant && { "tenantry-tenant": encodeURIComponent(tenant) }),
  };
}

const ending = new AbortController();
/** Ends every request, and every write to what the tab keeps. */
export const signedOut = ending.signal;

function end(refusal?: string): void {
  ending.abort();
  sessionStorage.removeItem(KEY);
  credential.set(refusal === undefined ? { key: null } : { key: null, refusal, refusedKey: credential.get().key });
}

export function signIn(key: string): void {
  const former = credential.get().key;
  if (key === former) return;
  if (former) end();
  sessionStorage.setItem(KEY, key);
  if (signedOut.aborted) location.reload();
  else credential.set({ key });
}

/** Keeps the address, for whoever signs in next. */
export function changePerson(): void {
  const { key } = credential.get();
  if (key === HOST || issuerOf(key)) localStorage.setItem(SIGNED_OUT, "");
  end();
  sessionStorage.clear();
  history.replaceState(null, "");
}

export function signOut(): void {
  changePerson();
  history.replaceState(null, "", "#/");
}

/** Leaves what the tab keeps, for the same person's next token. */
export function keyRefused(reason: string): void {
  if (!signedOut.aborted) end(reason);
}

addEventListener("hashchange", () => {
  const key = takeKeyFromLink();
  if (key) signIn(key);
});
// Back can revive a page that the browser froze before someone signed out.
addEventListener("pageshow", ({ persisted }) => {
  if (!persisted || sessionStorage.getItem(KEY) === credential.get().key) return;
  ending.abort();
  credential.set({ key: null });
  location.reload();
});
