import type { ReactNode } from "react";
import { post, remove } from "../api/client.ts";
import type { Tenant } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, usd } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { Keys } from "./keys.tsx";
import { Storage } from "./storage.tsx";
import { providerName, TenantProvider } from "./tenant-provider.tsx";
import { TenantSettings } from "./tenant-settings.tsx";
import { useTenant } from "./use-tenant.ts";

export function Tenants(): ReactNode {
  const list = useList<Tenant>("tenants?limit=50");
  const create = async (field: (name: string) => string): Promise<void> => {
    const { id } = await post<Tenant>("tenants", { id: field("id"), name: field("name") || undefined });
    location.hash = `#/tenants/${id}`;
  };
  return (
    <div className="page">
      <PageHead title="Tenants" />
      <Form submit="Create tenant" act={create}>
        <Field name="id" label="Id" placeholder="acme" required />
        <Field name="name" label="Name" />
      </Form>
      <ListTable
        list={list}
        empty={
          <Empty title="No tenants yet">
            A tenant is one of your customers, with its own users, sessions and budget.
          </Empty>
        }
        columns={{
          Name: ({ id, name }) => <a href={`#/tenants/${id}`}>{name}</a>,
          Id: ({ id }) => <code>{id}</code>,
          Provider: ({ provider }) => providerName(provider),
          Created: ({ created_at }) => dateTime(created_at),
          "#Monthly budget": ({ limits }) => (limits.usd_per_month === undefined ? "none" : usd(limits.usd_per_month)),
        }}
      />
    </div>
  );
}

export function OneTenant({ id }: { id: string }): ReactNode {
  const path = `tenants/${encodeURIComponent(id)}`;
  const { tenant, save } = useTenant(path);
  return (
    <div className="page">
      <PageHead title={tenant.value?.name ?? id}>
        <a className="button" href={`#/audit/${id}`}>
          Audit log
        </a>
        <ActionButton
          sure={`Delete ${id} with all its sessions, files and keys? This cannot be undone.`}
          act={() => remove(path).then(() => location.assign("#/tenants"))}
        >
          Delete tenant
        </ActionButton>
      </PageHead>
      <Loaded data={tenant}>
        {(value) => (
          <>
            <TenantSettings tenant={value} save={save} />
            <Storage key={value.version} tenant={id} />
            <h2>Model provider</h2>
            <TenantProvider tenant={value} save={save} />
            <h2>Keys</h2>
            <Keys tenant={id} />
          </>
        )}
      </Loaded>
    </div>
  );
}
