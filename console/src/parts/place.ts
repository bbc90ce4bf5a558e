// Where the tab is in its history. An entry holds only random ids, since a page cannot erase its history at sign-out.
import { type RefObject, useLayoutEffect } from "react";
import { signedOut } from "../api/credential.ts";
import { createStore, useStore } from "../api/store.ts";
import { type Kept, keep, randomKey, readKept, useKept } from "./use-kept.ts";

const place = createStore({ path: "", entry: "" });

/** Marks a new entry as this person's. One that somebody else made in this tab leads to the start. */
function arrive(): void {
  if (signedOut.aborted || location.hash.startsWith("#key=")) return;
  const visit = readKept("visit", randomKey());
  keep("visit", visit);
  if (history.state?.visit !== visit)
    history.replaceState({ visit, entry: randomKey() }, "", history.state ? "#/" : undefined);
  place.set({ path: location.hash.slice(2), entry: history.state.entry });
}

/** Call it once it is known whose tab this is. */
export function followHistory(): void {
  arrive();
  addEventListener("hashchange", arrive);
  addEventListener("popstate", arrive);
}

/** The page changes at once, so that no keystroke goes to the one that is left. */
export function go(path: string): void {
  if (signedOut.aborted) return;
  history.pushState(null, "", `#/${path}`);
  arrive();
}

export const usePath = (): string => useStore(place).path;

/** State that Back, Forward and a reload come back to, and that a link to the same page starts afresh. */
export const usePlaceState = <Value>(name: string, initial: Value): Kept<Value> =>
  useKept(`${useStore(place).entry} ${name}`, initial);

/** Scrolls back to where this entry was left, as soon as enough of it has loaded. */
export function useScrollPlace(scroller: RefObject<HTMLElement | null>): void {
  const name = `${useStore(place).entry} scroll`;
  useLayoutEffect(() => {
    const view = scroller.current as HTMLElement;
    const top = readKept(name, 0);
    const left = new AbortController();
    let restoring = true;
    const settle = (): void => {
      restoring = false;
      observer.disconnect();
    };
    const restore = (): void => {
      view.scrollTo(0, top);
      if (view.scrollTop >= top - 1) settle();
    };
    const observer = new MutationObserver(restore);
    observer.observe(view, { childList: true, subtree: true });
    restore();
    const options = { signal: left.signal, passive: true };
    for (const type of ["wheel", "pointerdown", "keydown"]) view.addEventListener(type, settle, options);
    view.addEventListener("scroll", () => restoring || keep(name, view.scrollTop), options);
    return () => {
      settle();
      left.abort();
    };
  }, [name, scroller]);
}
