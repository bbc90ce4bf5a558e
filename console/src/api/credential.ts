// One load of the page serves one sign-in, and the next reloads it. So whatever a person left under way, however many steps
// it has, can never go on under another's key.
import { createStore } from "./store.ts";

/** In `sessionStorage`, so that two tabs can be two people, and closing one signs out. */
export const KEY = "tenantry-key";

/** A link can sign in with `#key=…`. That part of an address is never sent to a server, and is taken out of it at once. */
function takeKeyFromLink(): string | undefined {
  const [, key] = /^#key=([!-~]+)$/.exec(location.hash) ?? [];
  if (key) history.replaceState(null, "", "#/");
  return key;
}

const linked = takeKeyFromLink();
if (linked) sessionStorage.setItem(KEY, linked);

/** `refusal` is why the server ended the sign-in. */
export const credential = createStore<{ key: string | null; refusal?: string | undefined }>({
  key: sessionStorage.getItem(KEY),
});

export const authHeaders = (): Record<string, string> => ({ authorization: `Bearer ${credential.get().key}` });

const ending = new AbortController();
/** Ends every request, and every write to what the tab keeps. */
export const signedOut = ending.signal;

function end(refusal?: string): void {
  ending.abort();
  sessionStorage.removeItem(KEY);
  credential.set({ key: null, refusal });
}

export function signIn(key: string): void {
  const former = credential.get().key;
  if (key === former) return;
  if (former) end();
  sessionStorage.setItem(KEY, key);
  if (signedOut.aborted) location.reload();
  else credential.set({ key });
}

export function signOut(): void {
  end();
  sessionStorage.clear();
  history.replaceState(null, "", `${location.pathname}#/`);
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
