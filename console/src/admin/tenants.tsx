import { type ReactNode, useState } from "react";
import { post, remove } from "../api/client.ts";
import type { Tenant } from "../api/types.ts";
import { useGet, useList } from "../api/use-data.ts";
import { dateTime, usd } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { Keys } from "./keys.tsx";
import { providerName, TenantProvider } from "./tenant-provider.tsx";

const LIMITS = {
  usd_per_month: "US dollars a month",
  concurrent_turns: "Turns at once",
  requests_per_minute: "Requests a minute",
} as const;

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

function parseVars(text: string): unknown {
  try {
    return JSON.parse(text || "{}");
  } catch {
    throw new Error('Write the variables as JSON, such as {"refundLimit": "100"}.');
  }
}

export function OneTenant({ id }: { id: string }): ReactNode {
  const path = `tenants/${encodeURIComponent(id)}`;
  const tenant = useGet<Tenant>(path);
  const [saved, setSaved] = useState(false);
  const save = async (field: (name: string) => string): Promise<void> => {
    setSaved(false);
    const limits = Object.fromEntries(
      Object.keys(LIMITS).map((name) => [name, field(name) ? Number(field(name)) : undefined]),
    );
    await post(path, {
      name: field("name"),
      limits,
      vars: parseVars(field("vars")),
      model_key: field("model_key") || undefined,
    });
    setSaved(true);
    tenant.reload();
  };
  return (
    <div className="page">
      <PageHead title={tenant.value?.name ?? id}>
        <ActionButton
          sure={`Delete ${id} with all its sessions, files and keys? This cannot be undone.`}
          act={() => remove(path).then(() => location.assign("#/tenants"))}
        >
          Delete tenant
        </ActionButton>
      </PageHead>
      <Loaded data={tenant}>
        {({ name, limits, vars, has_model_key, provider }) => (
          <>
            <section className="card stack">
              <Form submit="Save" act={save}>
                <Field name="name" label="Name" defaultValue={name} required />
                {Object.entries(LIMITS).map(([key, label]) => (
                  <Field
                    key={key}
                    name={key}
                    label={label}
                    type="number"
                    min={0}
                    step="any"
                    placeholder="No limit"
                    defaultValue={limits[key as keyof typeof LIMITS]}
                  />
                ))}
                <Field
                  name="model_key"
                  label="Its own model key"
                  type="password"
                  autoComplete="new-password"
                  placeholder={has_model_key ? "Set" : "None"}
                />
                <label className="field wide">
                  <span>Variables, as JSON</span>
                  <textarea name="vars" className="code" defaultValue={JSON.stringify(vars, null, 2)} />
                </label>
              </Form>
              {saved && (
                <p className="notice good" role="status">
                  Saved.
                </p>
              )}
            </section>
            <h2>Model provider</h2>
            <TenantProvider path={path} provider={provider} hasKey={has_model_key} changed={tenant.reload} />
            <h2>Keys</h2>
            <Keys tenant={id} />
          </>
        )}
      </Loaded>
    </div>
  );
}
