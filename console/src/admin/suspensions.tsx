import { type ReactNode, useState } from "react";
import { unknownUser } from "../../../src/clients/status-text.ts";
import { userPath } from "../../../src/clients/user-path.ts";
import { post, remove } from "../api/client.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, visible } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { ListTable } from "../parts/table.tsx";

export function Suspensions({ tenant }: { tenant: string }): ReactNode {
  const path = `tenants/${encodeURIComponent(tenant)}`;
  const list = useList<{ user: string; created_at: string }>(`${path}/suspensions`);
  const [stranger, setStranger] = useState<string>();
  const pathTo = (user: string): string => `${path}/${userPath(user)}/suspension`;
  const suspend = async (field: (name: string) => string, form: HTMLFormElement): Promise<void> => {
    if (!confirm(`Lock ${visible(field("who"))} out, and cancel what waits in their name?`)) return;
    const { known } = await post<{ known: boolean }>(pathTo(field("who")));
    setStranger(known ? undefined : field("who"));
    form.reset();
    list.reload();
  };
  return (
    <section className="stack">
      <h2>Suspensions</h2>
      <Form submit="Suspend" act={suspend}>
        <Field name="who" label="Whom to suspend" required />
      </Form>
      {stranger && (
        <p className="notice warn" role="status">
          {unknownUser(visible(stranger))}
        </p>
      )}
      <ListTable
        list={{ ...list, value: list.value?.map((row) => ({ ...row, id: row.user })) }}
        empty={null}
        columns={{
          Suspended: ({ user }) => visible(user),
          Since: ({ created_at }) => dateTime(created_at),
          "#Action": ({ user }) => (
            <ActionButton act={() => remove(pathTo(user)).then(list.reload)}>Reinstate</ActionButton>
          ),
        }}
      />
    </section>
  );
}
