import { useSyncExternalStore } from "react";
import { KEY, signedOut } from "../api/credential.ts";
import { createStore } from "../api/store.ts";
import { currentTenant } from "../api/tenant.ts";

const writes = createStore(0);

/** A draft for one tenant never turns up in another. */
const slotOf = (name: string): string => `kept ${currentTenant()} ${name}`;

export const randomKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const readKept = <Value>(name: string, initial: Value): Value =>
  JSON.parse(sessionStorage.getItem(slotOf(name)) ?? "null") ?? initial;

export function keep<Value>(name: string, value: Value): void {
  if (signedOut.aborted) return;
  sessionStorage.setItem(slotOf(name), JSON.stringify(value));
  writes.set(writes.get() + 1);
}

export type Kept<Value> = [Value, (change: (last: Value) => Value) => void];

/** State that survives a reload of the tab. */
export function useKept<Value>(name: string, initial: Value): Kept<Value> {
  useSyncExternalStore(writes.subscribe, () => sessionStorage.getItem(slotOf(name)));
  return [readKept(name, initial), (change) => keep(name, change(readKept(name, initial)))];
}

/** What was kept outlasts a token that expires, but is never shown to someone else. */
export function keepFor(owner: string): void {
  if (signedOut.aborted || sessionStorage.getItem("owner") === owner) return;
  for (const name of Object.keys(sessionStorage)) if (name !== KEY) sessionStorage.removeItem(name);
  sessionStorage.setItem("owner", owner);
}
