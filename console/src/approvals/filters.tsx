import type { ReactNode } from "react";
import { Field } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";
import { Empty } from "../parts/states.tsx";
import type { FilterFields } from "../parts/use-filters.ts";

const LABELS = { tenant: "Tenant", tool: "Tool", agent: "Agent", requested_by: "Requester" };
const MAX_CHARS = 256;

export type Filter = Partial<Record<keyof typeof LABELS, string>>;

/** Each field takes a whole name in any letter case. Nothing is asked of the server until the form is sent. */
export function Filters({ applied, apply, clear, bound }: FilterFields): ReactNode {
  const me = useMe();
  const names = (Object.keys(LABELS) as (keyof Filter)[]).filter((name) => name !== "tenant" || me.tenants);
  const active = names.flatMap((name) => applied[name] ?? []);
  return (
    <details className="filters">
      <summary>Filter{active.length > 0 && `: ${active.join(", ")}`}</summary>
      <form
        className="row fields"
        onSubmit={(event) => {
          event.preventDefault();
          apply();
        }}
      >
        {names.map((name) => (
          <Field key={name} {...bound(name)} label={LABELS[name]} autoCapitalize="none" maxLength={MAX_CHARS} />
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
