import type { ReactNode } from "react";
import { remove } from "../api/client.ts";
import type { Me } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, shown } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { Connect } from "./connect.tsx";

interface Credential {
  id: string;
  auth: { mcp_server_url: string };
  created_at: string;
}

export function Accounts({ me: { services = [] } }: { me: Me }): ReactNode {
  const list = useList<Credential>("vaults/me/credentials");
  const isOpen = (url: string): boolean => list.value?.every(({ auth }) => auth.mcp_server_url !== url) ?? false;
  return (
    <div className="page">
      <PageHead title="Accounts" />
      <ListTable
        list={list}
        empty={<Empty title="No accounts are connected">An agent asks for one when it needs it.</Empty>}
        columns={{
          Service: ({ auth }) => <span className="code">{shown(auth.mcp_server_url)}</span>,
          Connected: ({ created_at }) => dateTime(created_at),
          "#Action": ({ id }) => (
            <ActionButton
              sure="Remove this account's token?"
              act={() => remove(`vaults/me/credentials/${id}`).then(list.reload)}
            >
              Disconnect
            </ActionButton>
          ),
        }}
      />
      {services
        .filter(({ url }) => isOpen(url))
        .map(({ name, ...to }) => (
          <div key={name}>
            <Connect to={{ ...to, service: name }} stored={list.reload} />
          </div>
        ))}
    </div>
  );
}
