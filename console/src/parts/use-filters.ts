import type { ChangeEvent } from "react";
import { usePlaceState } from "./place.ts";

type Texts = Record<string, string>;

interface Filters {
  /** What was in the fields, trimmed, when `apply` was last called. */
  applied: Texts;
  apply(): void;
  /** The props of a field. */
  bound(name: string): { name: string; value: string; onChange(event: ChangeEvent<HTMLInputElement>): void };
}

/** The fields of a form that filters a list. Back returns to them. */
export function useFilters(): Filters {
  const [typed, type] = usePlaceState<Texts>("typed filters", {});
  const [applied, setApplied] = usePlaceState<Texts>("filters", {});
  return {
    applied,
    apply: () => setApplied(() => Object.fromEntries(Object.entries(typed).map(([name, text]) => [name, text.trim()]))),
    bound: (name) => ({
      name,
      value: typed[name] ?? "",
      onChange: ({ target }) => type((last) => ({ ...last, [name]: target.value })),
    }),
  };
}
