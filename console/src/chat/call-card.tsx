import type { ReactNode } from "react";
import { shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Badge } from "../parts/states.tsx";
import type { Call } from "./calls.ts";
import { withoutMount } from "./mounted.ts";
import { Waiting } from "./waiting.tsx";

const GIST_CHARS = 200;

/** `own` says that the viewer asked for it. */
export function CallCard({ call, own = false }: { call: Call; own?: boolean }): ReactNode {
  const { tool, name, input, state, result, decision, displays } = call;
  const edited = Object.keys(decision?.edits ?? {}).length > 0;
  const ran = { ...input, ...decision?.edits };
  const details = <CallInput builtin={call.builtin ? tool : undefined} input={ran} />;
  const unknown = state === "may have happened";
  return (
    <details
      className={`card call ${state.replaceAll(" ", "-")}`}
      open={state === "waiting" || unknown || displays.length > 0}
    >
      <summary>
        <strong>{name}</strong>
        <span className="gist">
          {Object.values(ran)
            .filter((value) => typeof value === "string" || typeof value === "number")
            .slice(0, call.builtin ? 1 : undefined)
            .map((value) => withoutMount(shown(value)))
            .join(" · ")
            .slice(0, GIST_CHARS)}
        </span>
        {edited && <Badge>edited</Badge>}
        <Badge>{state}</Badge>
      </summary>
      <div className="stack">
        {state === "waiting" ? (
          <Waiting call={call} own={own}>
            {details}
          </Waiting>
        ) : (
          details
        )}
        {decision && state !== "waiting" && (
          <small>
            {edited ? "Edited and allowed" : "Decided"} by {decision.by}
          </small>
        )}
        {displays.map(({ id, value }) => (
          <figure key={id} aria-label={`Shown by ${name}`}>
            <pre className="result">{shown(JSON.stringify(value, null, 2))}</pre>
          </figure>
        ))}
        {unknown ? (
          <p className="notice warn">
            This was started, but no answer came back, so it may have happened. Check before you ask for it again.
          </p>
        ) : (
          result !== undefined && <pre className="result">{result}</pre>
        )}
      </div>
    </details>
  );
}
