import { useCallback, useEffect, useState } from "react";
import { usePlaceState } from "../parts/place.ts";
import { get, type Page, withQuery } from "./client.ts";
import type { Store } from "./store.ts";

export interface Data<Value> {
  value: Value | undefined;
  error: Error | undefined;
  reload(): void;
}

/** When to load again: after so many milliseconds while the tab is in view, or whenever a store changes. */
export type Refresh = number | Pick<Store<unknown>, "subscribe">;

/** Loads whenever `key` changes, and refreshes when `version` does. A refresh never overtakes the load before it. */
export function useLoad<Value>(
  key: string,
  load: () => Promise<Value>,
  refresh?: Refresh,
  version?: number,
): Data<Value> {
  const [state, setState] = useState<{ key: string; value?: Value | undefined; error?: Error }>();
  const [round, setRound] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `key` stands for `load`, and a new round is a reload.
  useEffect(() => {
    let wanted = true;
    let timer: number | undefined;
    let [loading, stale] = [false, false];
    const run = async (): Promise<void> => {
      stale = loading;
      if (loading) return;
      loading = true;
      await load().then(
        (value) => wanted && setState({ key, value }),
        (error: Error) =>
          wanted && setState((last) => ({ key, value: last?.key === key ? last.value : undefined, error })),
      );
      loading = false;
      if (wanted && stale) void run();
      else if (wanted && typeof refresh === "number") timer = window.setTimeout(again, refresh);
    };
    const again = (): void => {
      if (document.hidden) timer = window.setTimeout(again, 500);
      else void run();
    };
    const unsubscribe = typeof refresh === "object" ? refresh.subscribe(run) : undefined;
    void run();
    return () => {
      unsubscribe?.();
      wanted = false;
      clearTimeout(timer);
    };
  }, [key, round, refresh, version]);
  const current = state?.key === key ? state : undefined;
  return { value: current?.value, error: current?.error, reload: useCallback(() => setRound((last) => last + 1), []) };
}

export const useGet = <Value>(path: string, refresh?: Refresh): Data<Value> =>
  useLoad(path, () => get<Value>(path), refresh);

export interface List<Item> extends Data<Item[]> {
  /** Undefined on the last page. */
  more: (() => void) | undefined;
}

/** The first pages of a list, as many as were shown when Back returns to it. Without a `path` it is empty. */
export function useList<Item>(path: string | undefined, refresh?: Refresh): List<Item> {
  const [pages, setPages] = usePlaceState(`pages ${path}`, 1);
  const load = async (): Promise<Page<Item>> => {
    if (!path) return { data: [], next_page: null };
    let all = await get<Page<Item>>(path);
    for (let count = 1; count < pages && all.next_page; count++) {
      const next = await get<Page<Item>>(withQuery(path, { page: all.next_page }));
      all = { data: [...all.data, ...next.data], next_page: next.next_page };
    }
    return all;
  };
  const { value, error, reload } = useLoad(path ?? "", load, refresh);
  const more = (): void => {
    setPages(() => pages + 1);
    reload();
  };
  return { value: value?.data, error, reload, more: value?.next_page ? more : undefined };
}

export interface Action {
  busy: boolean;
  error: Error | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  return {
    busy: state.busy,
    error: state.error,
    async run(work) {
      setState({ busy: true });
      setState(
        await work().then(
          () => ({ busy: false }),
          (error: Error) => ({ busy: false, error }),
        ),
      );
    },
  };
}
