import type { ReactNode } from "react";
import { useMissed } from "../approvals/decide.ts";
import { TooLate } from "../approvals/outcome.tsx";
import { shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Scrolling } from "../parts/diff.tsx";
import { Badge } from "../parts/states.tsx";
import type { Call } from "./calls.ts";
import { withoutMount } from "./mounted.ts";
import { Waiting } from "./waiting.tsx";

const GIST_CHARS = 200;

interface CallCardProps {
  call: Call;
  /** Whether the viewer asked for it. */
  own?: boolean;
  /** Leaves out the form to decide it. */
  readOnly?: boolean;
}

export function CallCard({ call, own = false, readOnly = false }: CallCardProps): ReactNode {
  const { tool, name, input, state, result, decision, displays } = call;
  const edited = Object.keys(decision?.edits ?? {}).length > 0;
  const ran = { ...input, ...decision?.edits };
  const details = <CallInput builtin={call.builtin ? tool : undefined} input={ran} answers={decision?.answers} />;
  const missed = useMissed(call.id) !== undefined && !readOnly;
  const asks = state === "waiting" && !readOnly;
  const unknown = state === "may have happened";
  return (
    <details
      className={`card call ${state.replaceAll(" ", "-")}`}
      open={asks || unknown || missed || displays.length > 0}
    >
      <summary>
        <strong>{name}</strong>
        <span className="gist">
          {Object.values(decision?.answers ?? ran)
            .filter((value) => typeof value === "string" || typeof value === "number")
            .slice(0, call.builtin && !decision?.answers ? 1 : undefined)
            .map((value) => withoutMount(shown(value)))
            .join(" · ")
            .slice(0, GIST_CHARS)}
        </span>
        {edited && <Badge>edited</Badge>}
        <Badge>{state}</Badge>
      </summary>
      <div className="stack">
        {asks ? (
          <Waiting call={call} own={own}>
            {details}
          </Waiting>
        ) : (
          details
        )}
        {decision && state !== "waiting" && (
          <small>
            {edited ? "Edited and allowed" : decision.answers ? "Answered" : "Decided"} by {decision.by}
          </small>
        )}
        {missed && state !== "waiting" && <TooLate />}
        {displays.map(({ id, value }) => (
          <figure key={id} aria-label={`Shown by ${name}`}>
            <Scrolling className="result">{shown(JSON.stringify(value, null, 2))}</Scrolling>
          </figure>
        ))}
        {unknown ? (
          <p className="notice warn">
            This was started, but no answer came back, so it may have happened. Check before you ask for it again.
          </p>
        ) : (
          result !== undefined &&
          !(decision?.answers && state === "done") && <Scrolling className="result">{result}</Scrolling>
        )}
      </div>
    </details>
  );
}
