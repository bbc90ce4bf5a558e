import { useState } from "react";
import { credential } from "../api/client.ts";

/** State that survives a reload of the tab. */
export function useKept<Value>(name: string, initial: Value): [Value, (change: (last: Value) => Value) => void] {
  const read = (): Value => JSON.parse(sessionStorage.getItem(`kept ${name}`) ?? "null") ?? initial;
  const [value, setValue] = useState(read);
  return [
    value,
    (change) => {
      const next = change(read());
      sessionStorage.setItem(`kept ${name}`, JSON.stringify(next));
      setValue(next);
    },
  ];
}

/** What was kept outlasts a token that expires, but is never shown to someone else. */
export function keepFor(owner: string): void {
  const key = credential.get() as string;
  if (sessionStorage.getItem("owner") !== owner) sessionStorage.clear();
  sessionStorage.setItem("owner", owner);
  credential.set(key);
}
