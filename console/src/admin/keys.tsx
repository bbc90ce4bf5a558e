import { type ReactNode, useState } from "react";
import { post, remove } from "../api/client.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, rolesIn, visible } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { Empty } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { Suspensions } from "./suspensions.tsx";
import { UserData } from "./user-data.tsx";

interface Key {
  id: string;
  user: string;
  roles: string[];
  label: string | null;
  /** Null if it was minted before endings and uses were kept. */
  ending: string | null;
  last_used_at: string | null;
  warnings: string[];
  created_at: string;
}

const lastUse = ({ last_used_at, ending }: Key): string =>
  last_used_at ? dateTime(last_used_at) : ending ? "never" : "not recorded";

const nameOf = ({ user, label, ending }: Key): string =>
  visible(`${user}'s key${label ? ` "${label}"` : ""}${ending ? `, which ends in ${ending}` : ""}`);

export function Keys({ tenant }: { tenant: string }): ReactNode {
  const path = `tenants/${encodeURIComponent(tenant)}/keys`;
  const list = useList<Key>(`${path}?limit=50`);
  const [made, setMade] = useState<Key & { key: string }>();
  const create = async (field: (name: string) => string, form: HTMLFormElement): Promise<void> => {
    setMade(await post(path, { user: field("user"), roles: rolesIn(field("roles")), label: field("label") || null }));
    form.reset();
    list.reload();
  };
  /** After some keys have gone. The new one must not be offered if it is among them. */
  const forget = (gone: (key: Key) => boolean): void => {
    setMade((last) => (last && gone(last) ? undefined : last));
    list.reload();
  };
  const revoke = (id: string): Promise<void> => remove(`${path}/${id}`).then(() => forget((key) => key.id === id));
  return (
    <>
      <Form submit="Create key" act={create}>
        <Field name="user" label="User" required />
        <Field name="roles" label="Roles" placeholder="manager, admin" autoCapitalize="none" />
        <Field name="label" label="Label" placeholder="What it is for" />
      </Form>
      {made && (
        <p className="notice good" role="status">
          <span>
            Copy {visible(made.user)}'s key now. It is not shown again: <code className="secret">{made.key}</code>
          </span>
        </p>
      )}
      {made?.warnings.map((warning) => (
        <p key={warning} className="notice warn" role="alert">
          {visible(warning)} If so, revoke this key and create another.
        </p>
      ))}
      <ListTable
        list={list}
        empty={<Empty title="No keys yet">Create one for each user or back end.</Empty>}
        columns={{
          User: ({ user }) => visible(user),
          Label: ({ label }) => label && visible(label),
          "Ends in": ({ ending }) => ending && <code className="nowrap">…{ending}</code>,
          Roles: ({ roles, warnings }) =>
            roles.length > 0 && (
              <div>
                {visible(roles.join(", "))}
                {warnings.length > 0 && <p className="caution">{visible(warnings.join(" "))}</p>}
              </div>
            ),
          Created: ({ created_at }) => dateTime(created_at),
          "Last used": lastUse,
          "#Action": (key) => (
            <ActionButton sure={`Revoke ${nameOf(key)}?`} act={() => revoke(key.id)}>
              Revoke
            </ActionButton>
          ),
        }}
      />
      <Suspensions tenant={tenant} />
      <UserData tenant={tenant} erased={(user) => forget((key) => key.user === user)} />
    </>
  );
}
