import type { ReactNode } from "react";
import type { Tenant } from "../api/types.ts";
import { useList } from "../api/use-data.ts";
import { Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { Audit, READS_ARE_RECORDED } from "./audit.tsx";

/** The operator's Audit page. No log is read until one is chosen. */
export function TenantAudit({ tenant }: { tenant: string | undefined }): ReactNode {
  const tenants = useList<Tenant>(tenant ? undefined : "tenants?limit=50");
  if (tenant) return <Audit key={tenant} tenant={tenant} />;
  return (
    <div className="page narrow">
      <PageHead title="Audit" subtitle={READS_ARE_RECORDED} />
      <ListTable
        list={tenants}
        empty={<Empty title="No tenants yet" />}
        columns={{
          "Log of": ({ id, name }) => <a href={`#/audit/${id}`}>{name}</a>,
          Id: ({ id }) => <code>{id}</code>,
        }}
      />
    </div>
  );
}
