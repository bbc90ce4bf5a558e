import type { ReactNode } from "react";
import { ApiError } from "../api/client.ts";
import type { Approval } from "../api/types.ts";
import { useGet } from "../api/use-data.ts";
import { Decision } from "../approvals/decision.tsx";
import { shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Badge, Loaded } from "../parts/states.tsx";
import type { Call } from "./calls.ts";

const GIST_CHARS = 200;

export function CallCard({ call }: { call: Call }): ReactNode {
  const { tool, subagent, input, state, result, decision } = call;
  const edited = Object.keys(decision?.edits ?? {}).length > 0;
  const ran = { ...input, ...decision?.edits };
  const details = <CallInput builtin={call.builtin ? tool : undefined} input={ran} />;
  const isQuestion = call.builtin && tool === "ask_user";
  return (
    <details className={`card call ${state}`} open={state === "waiting"}>
      <summary>
        <strong>{isQuestion ? "Question" : `${subagent ? `${subagent} › ` : ""}${tool}`}</strong>
        <span className="gist">
          {Object.values(ran)
            .filter((value) => typeof value === "string" || typeof value === "number")
            .slice(0, call.builtin ? 1 : undefined)
            .map(shown)
            .join(" · ")
            .slice(0, GIST_CHARS)}
        </span>
        {edited && <Badge>edited</Badge>}
        <Badge>{state}</Badge>
      </summary>
      <div className="stack">
        {state === "waiting" ? <Waiting id={call.id}>{details}</Waiting> : details}
        {decision && state !== "waiting" && (
          <small>
            {edited ? "Edited and allowed" : "Decided"} by {decision.by}
          </small>
        )}
        {result !== undefined && <pre className="result">{result}</pre>}
      </div>
    </details>
  );
}

function Waiting({ id, children }: { id: string; children: ReactNode }): ReactNode {
  const approval = useGet<Approval>(`approvals/${id}`);
  const another = (
    <>
      {children}
      <p className="notice warn">
        This is waiting for someone else's approval. You can leave this page: it goes on by itself.
      </p>
    </>
  );
  if (approval.error instanceof ApiError && approval.error.status === 403) return another;
  return (
    <Loaded data={approval}>
      {(value) =>
        value.can_decide ? (
          <Decision
            approval={value}
            decided={() => document.querySelector<HTMLElement>(".composer textarea")?.focus()}
          />
        ) : (
          another
        )
      }
    </Loaded>
  );
}
