import type { ReactNode } from "react";
import { withQuery } from "../api/client.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, visible } from "../format.ts";
import { Field, Form } from "../parts/form.tsx";
import { Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { useFilters } from "../parts/use-filters.ts";

interface Total {
  id: string;
  name: string;
  per: string;
  key: string | null;
  within: string | null;
  used: string;
  max: string | null;
  last_used_at: string;
}

export function Allowances(): ReactNode {
  const { applied, apply, bound } = useFilters();
  const list = useList<Total>(withQuery("allowances", { limit: 50, ...applied }));
  const filter = async (): Promise<void> => {
    apply();
    list.reload();
  };
  return (
    <div className="page">
      <PageHead title="Allowances" />
      <Form submit="Filter" act={filter}>
        <Field {...bound("name")} label="Allowance" />
        <Field {...bound("key")} label="User, session or key" />
      </Form>
      <ListTable
        list={list}
        empty={<Empty title="Nothing is used here">A total appears with the first call that counts against it.</Empty>}
        columns={{
          Allowance: ({ name }) => name,
          For: ({ per, key }) =>
            per === "session" && key ? (
              <a href={`#/sessions/${key}`}>a session</a>
            ) : (
              `${per} ${visible(key ?? "(erased)")}`
            ),
          Window: ({ within }) => within ?? "for ever",
          "Last used": ({ last_used_at }) => dateTime(last_used_at),
          "#Used": ({ used, max }) => (max === null ? used : `${used} of ${max}`),
        }}
      />
    </div>
  );
}
