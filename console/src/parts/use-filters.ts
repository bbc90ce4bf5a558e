import type { ChangeEvent } from "react";
import { usePlaceState } from "./place.ts";

type Texts = Record<string, string>;

export interface FilterFields {
  /** What was in the fields, trimmed, when `apply` was last called. An empty one is left out. */
  applied: Texts;
  apply(): void;
  clear(): void;
  /** The props of a field. */
  bound(name: string): { name: string; value: string; onChange(event: ChangeEvent<HTMLInputElement>): void };
}

/** The fields of a form that filters a list. Back returns to them. */
export function useFilters(): FilterFields {
  const [typed, type] = usePlaceState<Texts>("typed filters", {});
  const [applied, setApplied] = usePlaceState<Texts>("filters", {});
  return {
    applied,
    apply() {
      const trimmed = Object.entries(typed).map(([name, text]) => [name, text.trim()]);
      setApplied(() => Object.fromEntries(trimmed.filter(([, text]) => text)));
    },
    clear() {
      type(() => ({}));
      setApplied(() => ({}));
    },
    bound: (name) => ({
      name,
      value: typed[name] ?? "",
      onChange: ({ target }) => type((last) => ({ ...last, [name]: target.value })),
    }),
  };
}
