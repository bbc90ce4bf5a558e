import { type ReactNode, useState } from "react";
import { post, remove } from "../api/client.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, rolesIn } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { Empty } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { Suspensions } from "./suspensions.tsx";
import { UserData } from "./user-data.tsx";

interface Key {
  id: string;
  user: string;
  roles: string[];
  created_at: string;
}

export function Keys({ tenant }: { tenant: string }): ReactNode {
  const path = `tenants/${encodeURIComponent(tenant)}/keys`;
  const list = useList<Key>(`${path}?limit=50`);
  const [made, setMade] = useState<Key & { key: string }>();
  const create = async (field: (name: string) => string, form: HTMLFormElement): Promise<void> => {
    setMade(
      await post(path, {
        user: field("user"),
        roles: rolesIn(field("roles")),
      }),
    );
    form.reset();
    list.reload();
  };
  return (
    <>
      <Form submit="Create key" act={create}>
        <Field name="user" label="User" required />
        <Field name="roles" label="Roles" placeholder="manager, admin" />
      </Form>
      {made && (
        <p className="notice good" role="status">
          <span>
            Copy {made.user}'s key now. It is not shown again: <code className="secret">{made.key}</code>
          </span>
        </p>
      )}
      <ListTable
        list={list}
        empty={<Empty title="No keys yet">Create one for each user or back end.</Empty>}
        columns={{
          User: ({ user }) => user,
          Roles: ({ roles }) => roles.join(", "),
          Created: ({ created_at }) => dateTime(created_at),
          "#Action": ({ id, user }) => (
            <ActionButton sure={`Revoke this key of ${user}?`} act={() => remove(`${path}/${id}`).then(list.reload)}>
              Revoke
            </ActionButton>
          ),
        }}
      />
      <Suspensions tenant={tenant} />
      <UserData tenant={tenant} erased={list.reload} />
    </>
  );
}
