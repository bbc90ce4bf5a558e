import type { ReactNode } from "react";
import { remove } from "../api/client.ts";
import type { Input } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, shown } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";

interface Grant {
  id: string;
  user: string;
  agent: string;
  tool: string;
  input: Input | null;
  rules: string[] | null;
  created_at: string;
}

export function Grants(): ReactNode {
  const list = useList<Grant>("grants?limit=50");
  return (
    <div className="page">
      <PageHead title="Grants" />
      <ListTable
        list={list}
        empty={<Empty title="No grants">Choosing "Always allow" on an approval makes one.</Empty>}
        columns={{
          Tool: ({ tool }) => tool,
          Covers: ({ input, rules }) => (
            <span className="code">{shown(rules?.join(", ") ?? (input ? JSON.stringify(input) : "any input"))}</span>
          ),
          User: ({ user }) => user,
          Agent: ({ agent }) => agent,
          Created: ({ created_at }) => dateTime(created_at),
          "#Action": ({ id, tool }) => (
            <ActionButton sure={`Ask again before using ${tool}?`} act={() => remove(`grants/${id}`).then(list.reload)}>
              Revoke
            </ActionButton>
          ),
        }}
      />
    </div>
  );
}
