import { type ReactNode, useState } from "react";
import { toCsv } from "../../../src/clients/csv.ts";
import { get, getAll, saveAs, withQuery } from "../api/client.ts";
import { useList } from "../api/use-data.ts";
import { dateTime, shown, visible } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { Badge, Empty, PageHead } from "../parts/states.tsx";
import { ListTable } from "../parts/table.tsx";
import { useFilters } from "../parts/use-filters.ts";

interface AuditRecord extends Record<string, unknown> {
  seq: number;
  at: string;
  action: string;
  actor: string;
  session_id: string | null;
  tool: string | null;
  verdict?: string;
  outcome?: string;
  result?: string;
  /** The erasure that took a name or content out of it. */
  erased?: string;
}

interface Verification {
  records: number;
  head: string;
  problem: { seq: number; reason: string } | null;
}

export const READS_ARE_RECORDED = "Each page that you read is recorded in the tenant's log, where its admins see it.";

const FILTERS = { action: "Action", actor: "Actor", tool: "Tool", session_id: "Session" };

const LAST_DAY = "9998-12-31";

const timeOn = (day: string | undefined, clock: string): string | undefined =>
  day && new Date(`${day}T${clock}`).toISOString();

/** An admin's own tenant's log or, for the operator, that of `tenant`. */
export function Audit({ tenant }: { tenant?: string }): ReactNode {
  const log = tenant === undefined ? "audit" : `tenants/${encodeURIComponent(tenant)}/audit`;
  const {
    applied: { from, to, ...exact },
    apply,
    bound,
  } = useFilters();
  const [verified, setVerified] = useState<Verification>();
  const path = withQuery(log, {
    limit: 100,
    ...exact,
    "created_at[gte]": timeOn(from, "00:00"),
    "created_at[lte]": timeOn(to, "23:59:59.999"),
  });
  const list = useList<AuditRecord>(path);
  const exportAs = (name: string, write: (records: AuditRecord[]) => string) => async (): Promise<void> =>
    saveAs(name, new Blob([write(await getAll(withQuery(path, { order: "asc" })))]));
  const filter = async (): Promise<void> => {
    apply();
    list.reload();
  };
  return (
    <div className="page">
      <PageHead title={tenant ? `Audit of ${tenant}` : "Audit"} subtitle={tenant && READS_ARE_RECORDED}>
        <ActionButton act={async () => setVerified(await get(`${log}/verify`))}>Verify</ActionButton>
        <ActionButton act={exportAs("audit.csv", toCsv)}>Export CSV</ActionButton>
        <ActionButton act={exportAs("audit.json", (records) => JSON.stringify(records, null, 2))}>
          Export JSON
        </ActionButton>
      </PageHead>
      {verified && (
        <p className={`notice ${verified.problem ? "bad" : "good"}`} role="status">
          {verified.problem ? (
            `Record ${verified.problem.seq} is ${verified.problem.reason}.`
          ) : (
            <span>
              All {verified.records} records are intact. The head is <code>{verified.head}</code>
            </span>
          )}
        </p>
      )}
      <Form submit="Filter" act={filter}>
        {Object.entries(FILTERS).map(([name, label]) => (
          <Field key={name} {...bound(name)} label={label} placeholder={name === "action" ? "call.finished" : ""} />
        ))}
        <Field {...bound("from")} max={LAST_DAY} label="From" type="date" />
        <Field {...bound("to")} max={LAST_DAY} label="To" type="date" />
      </Form>
      <ListTable
        list={list}
        empty={<Empty title="No record matches">Filters must match exactly.</Empty>}
        columns={{
          "No.": ({ seq }) => seq,
          Time: ({ at }) => <time>{dateTime(at)}</time>,
          Actor: ({ actor }) => visible(actor),
          Action: ({ action, verdict, outcome, result, erased }) => (
            <span className="nowrap">
              {action} {(verdict ?? outcome ?? result) && <Badge>{String(verdict ?? outcome ?? result)}</Badge>}{" "}
              {erased && <Badge>erased</Badge>}
            </span>
          ),
          Tool: ({ tool, session_id }) =>
            session_id && !tenant ? <a href={`#/sessions/${session_id}`}>{tool ?? "session"}</a> : tool,
          Record: (record) => (
            <details>
              <summary>Show</summary>
              <pre className="result whole">{shown(record)}</pre>
            </details>
          ),
        }}
      />
    </div>
  );
}
