import { type ReactNode, useMemo, useState } from "react";
import { indented } from "../../../src/clients/indented-json.ts";
import { type Piece, readable, type WholeRequest } from "../../../src/clients/recorded-request.ts";
import { saveAs } from "../api/client.ts";
import { useGet } from "../api/use-data.ts";
import { bytes, dateTime, visible } from "../format.ts";
import { Loaded, PageHead } from "../parts/states.tsx";
import "../styles/request.css";

export const requestLink = (sessionId: string, step: string | number): string => `#/sessions/${sessionId}/${step}`;

/** What the model was sent at one step. `step` is its number, or the id of its start event. */
export function SentRequest({ sessionId, step }: { sessionId: string; step: string }): ReactNode {
  const request = useGet<WholeRequest>(
    `sessions/${encodeURIComponent(sessionId)}/requests/${encodeURIComponent(step)}`,
  );
  const { value } = request;
  const about = value && [
    `Step ${value.step}`,
    value.kind,
    value.model,
    bytes(value.bytes),
    dateTime(value.created_at),
  ];
  return (
    <div className="page request">
      <PageHead title="What the model was sent" subtitle={about?.join(" · ")}>
        {value?.previous_step && (
          <a className="button" href={requestLink(sessionId, value.previous_step)}>
            Step before
          </a>
        )}
        <a className="button" href={`#/sessions/${sessionId}`}>
          All steps
        </a>
      </PageHead>
      <Loaded data={request}>{(whole) => <Views request={whole} />}</Loaded>
    </div>
  );
}

function Views({ request }: { request: WholeRequest }): ReactNode {
  const { step, body, error } = request;
  const [raw, setRaw] = useState(false);
  return (
    <>
      {error && <p className="notice bad">This request failed. {visible(error)}</p>}
      <div className="row">
        <button type="button" aria-pressed={!raw} onClick={() => setRaw(false)}>
          Readable
        </button>
        <button type="button" aria-pressed={raw} onClick={() => setRaw(true)}>
          JSON
        </button>
        <button type="button" onClick={() => saveAs(`step-${step}.json`, new Blob([body]))}>
          Download
        </button>
      </div>
      {raw ? <pre className="card">{visible(indented(body))}</pre> : <Readable request={request} />}
    </>
  );
}

/** What is new is open, and what the step before had too is folded away. */
function Readable({ request: { body, changes } }: { request: WholeRequest }): ReactNode {
  const { prompt, tools, messages } = useMemo(() => readable(body), [body]);
  const shown = messages.map(({ role, pieces }, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: a request never changes.
    <section key={index} className="stack">
      <h2>
        {index + 1}. {visible(role)}
      </h2>
      <Pieces pieces={pieces} />
    </section>
  ));
  const [earlier, added] = [shown.slice(0, changes.first_new_message), shown.slice(changes.first_new_message)];
  return (
    <>
      <Part title="Prompt" isNew={changes.system}>
        <Pieces pieces={prompt} />
      </Part>
      <Part title={`Tools (${tools.length})`} isNew={changes.tools}>
        {tools.map(({ label = "", text }) => (
          <details key={label}>
            <summary>{visible(label)}</summary>
            <pre>{visible(text)}</pre>
          </details>
        ))}
      </Part>
      {earlier.length > 0 && <Part title={`Earlier messages (${earlier.length})`}>{earlier}</Part>}
      {added.length > 0 ? (
        <Part title={`Messages (${added.length})`} isNew>
          {added}
        </Part>
      ) : (
        <p className="notice">This step adds no message to the one before.</p>
      )}
    </>
  );
}

function Part({ title, isNew, children }: { title: string; isNew?: boolean; children: ReactNode }): ReactNode {
  return (
    <details className="card" open={isNew}>
      <summary>
        <strong>{title}</strong> <span className={isNew ? "badge live" : "badge"}>{isNew ? "new" : "as before"}</span>
      </summary>
      <div className="stack">{children}</div>
    </details>
  );
}

function Pieces({ pieces }: { pieces: Piece[] }): ReactNode {
  return pieces.map(({ label, text }, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: a request never changes.
    <div key={index}>
      {label && <small>{visible(label)}</small>}
      {text && <pre>{visible(text)}</pre>}
    </div>
  ));
}
