import type { ReactNode } from "react";
import { Field } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";
import { usePlaceState } from "../parts/place.ts";
import { Empty } from "../parts/states.tsx";

const LABELS = { tenant: "Tenant", tool: "Tool", agent: "Agent", requested_by: "Requester" };
const MAX_CHARS = 256;

export type Filter = Partial<Record<keyof typeof LABELS, string>>;

/** Each field takes a whole name in any letter case. Nothing is asked of the server until the form is sent. */
export function Filters({ filter, apply }: { filter: Filter; apply(filter: Filter): void }): ReactNode {
  const me = useMe();
  const [typed, type] = usePlaceState<Filter>("filter typed", {});
  const names = (Object.keys(LABELS) as (keyof Filter)[]).filter((name) => name !== "tenant" || me.tenants);
  const active = names.filter((name) => filter[name]);
  const clear = (): void => {
    type(() => ({}));
    apply({});
  };
  return (
    <details className="filters">
      <summary>Filter{active.length > 0 && `: ${active.map((name) => filter[name]).join(", ")}`}</summary>
      <form
        className="row fields"
        onSubmit={(event) => {
          event.preventDefault();
          apply(Object.fromEntries(names.flatMap((name) => (typed[name]?.trim() ? [[name, typed[name].trim()]] : []))));
        }}
      >
        {names.map((name) => (
          <Field
            key={name}
            label={LABELS[name]}
            autoCapitalize="none"
            maxLength={MAX_CHARS}
            value={typed[name] ?? ""}
            onChange={({ target }) => type((last) => ({ ...last, [name]: target.value }))}
          />
        ))}
        <button type="submit">Apply</button>
        <button type="button" onClick={clear}>
          Clear
        </button>
      </form>
    </details>
  );
}

export const NoMatch = (): ReactNode => (
  <Empty title="Nothing matches the filter">Each field takes a whole name or id, in any letter case.</Empty>
);
