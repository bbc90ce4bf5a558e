import type { ReactNode } from "react";
import { duration, usd } from "../format.ts";
import { useMe } from "../parts/me.ts";
import { Badge } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { requestLink } from "./request.tsx";
import type { Step } from "./steps.ts";

const SHORT_ERROR_CHARS = 400;

function StepError({ text }: { text: string }): ReactNode {
  if (text.length <= SHORT_ERROR_CHARS) return <p className="step-error">{text}</p>;
  return (
    <details className="step-error">
      <summary>{text.slice(0, SHORT_ERROR_CHARS)}…</summary>…{text.slice(SHORT_ERROR_CHARS)}
    </details>
  );
}

export function StepTable({ sessionId, steps }: { sessionId: string; steps: Step[] }): ReactNode {
  const admin = useMe().roles.includes("admin");
  const longest = steps.reduce((most, { ms = 0 }) => Math.max(most, ms), 1);
  return (
    <Table
      rows={steps}
      keyOf={(step) => step.id}
      columns={{
        Time: ({ at }) => <time>{at ? new Date(at).toLocaleTimeString() : "queued"}</time>,
        Step: ({ kind, name, state }) => (
          <span className={`step ${kind}`}>
            {name} {state && <Badge>{state}</Badge>}
          </span>
        ),
        Detail: ({ id, detail, kind, error }) => (
          <div>
            <span className={kind === "note" ? "clamp aside progress" : "clamp"} title={detail.slice(0, 2000)}>
              {detail.slice(0, 300)}
            </span>
            {admin && kind === "model" && <a href={requestLink(sessionId, id)}>What the model was sent</a>}
            {error && <StepError text={error} />}
          </div>
        ),
        "#Duration": ({ ms, kind }) =>
          ms !== undefined && (
            <span className="timing">
              {duration(ms)}
              <span className={`bar step ${kind}`} style={{ width: `${Math.max(2, (100 * ms) / longest)}%` }} />
            </span>
          ),
        "#Cost": ({ cost }) => (typeof cost === "number" ? usd(cost) : cost === null && "no price"),
      }}
    />
  );
}
