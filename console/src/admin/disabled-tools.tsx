import type { ReactNode } from "react";
import { type DisabledTool, scopeOf } from "../../../src/clients/disabled-tool.ts";
import { post, remove } from "../api/client.ts";
import { useList } from "../api/use-data.ts";
import { dateTime } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";

export function DisabledTools(): ReactNode {
  const list = useList<DisabledTool>("disabled_tools?limit=50");
  const disable = async (field: (name: string) => string, form: HTMLFormElement): Promise<void> => {
    await post("disabled_tools", {
      tool: field("tool"),
      tenant: field("tenant") || null,
      server: field("server") || undefined,
    });
    form.reset();
    list.reload();
  };
  return (
    <div className="page">
      <PageHead title="Tools" />
      <Form submit="Switch off" act={disable}>
        <Field name="tool" label="Tool" placeholder="refund" required />
        <Field name="tenant" label="Tenant" placeholder="Every tenant" />
        <Field name="server" label="MCP server" placeholder="None" />
      </Form>
      <ListTable
        list={list}
        empty={
          <Empty title="No tool is switched off">Switching one off denies its calls at once, approved or not.</Empty>
        }
        columns={{
          Tool: ({ tool }) => tool,
          Server: ({ server }) => server,
          "Off for": ({ tenant }) => scopeOf(tenant),
          Since: ({ created_at }) => dateTime(created_at),
          "#Action": ({ id }) => (
            <ActionButton act={() => remove(`disabled_tools/${id}`).then(list.reload)}>Switch on</ActionButton>
          ),
        }}
      />
    </div>
  );
}
