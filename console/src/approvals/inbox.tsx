import { type ReactNode, useState } from "react";
import type { Approval, SessionEvent } from "../api/types.ts";
import { type List, useList } from "../api/use-data.ts";
import { Message } from "../chat/message.tsx";
import { dateTime, relative, shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Choice } from "../parts/form.tsx";
import { Badge, Empty, Loaded, PageHead } from "../parts/states.tsx";
import { More } from "../parts/table.tsx";
import { Decision } from "./decision.tsx";

const CONTEXT_MESSAGES = 6;
const PAST = ["allowed", "denied", "expired", "cancelled"];

export function Inbox({ pending }: { pending: List<Approval> }): ReactNode {
  const [status, setStatus] = useState("pending");
  const [last, setLast] = useState<Approval>();
  const decided = (approval: Approval): void => {
    setLast(approval);
    pending.reload();
  };
  return (
    <div className="page narrow">
      <PageHead title="Approvals">
        <Choice
          label="Show"
          value={status}
          onChange={setStatus}
          options={[
            ["pending", "Waiting"],
            ...PAST.map((name): [string, string] => [name, name.replace(/^./, (letter) => letter.toUpperCase())]),
          ]}
        />
      </PageHead>
      <div role="status">
        {last && (
          <p className="notice">
            You {last.status} {last.tool} for {last.requested_by}
            {last.edited_input && ", as edited"}.
          </p>
        )}
      </div>
      {status === "pending" ? (
        <Cards list={pending} decided={decided} empty="Nothing is waiting for you" />
      ) : (
        <Past status={status} />
      )}
    </div>
  );
}

const Past = ({ status }: { status: string }): ReactNode => (
  <Cards list={useList(`approvals?status=${status}`)} decided={() => {}} empty={`Nothing has been ${status}`} />
);

function Cards({
  list,
  decided,
  empty,
}: {
  list: List<Approval>;
  decided(approval: Approval): void;
  empty: string;
}): ReactNode {
  return (
    <Loaded data={list}>
      {(approvals) => (
        <>
          {approvals.length === 0 && (
            <Empty title={empty}>Requests that are yours to decide appear here by themselves.</Empty>
          )}
          {approvals.map((approval) => (
            <Card key={approval.id} approval={approval} decided={decided} />
          ))}
          <More list={list} />
        </>
      )}
    </Loaded>
  );
}

function Card({ approval, decided }: { approval: Approval; decided(approval: Approval): void }): ReactNode {
  const {
    tool,
    server,
    requested_by,
    agent,
    subagent,
    status,
    created_at,
    expires_at,
    reason,
    blocked_path,
    decided_by,
    edited_input,
    deny_message,
  } = approval;
  const builtin = server === "builtin" ? tool : undefined;
  return (
    <article className="card stack" aria-label={`${tool} for ${requested_by}`}>
      <header>
        <div className="row spread">
          <h2>
            {builtin === "ask_user" ? "Question" : tool} for {requested_by}
          </h2>
          <Badge>{status}</Badge>
        </div>
        <small>
          Through {agent}
          {subagent && ` › ${subagent}`}
          {!builtin && server !== "app" && `, on ${server}`},{" "}
          <time title={dateTime(created_at)}>{relative(created_at)}</time>
          {status === "pending" && expires_at && ` · expires ${relative(expires_at)}`}
        </small>
      </header>
      <p>
        {reason} {blocked_path && shown(blocked_path)}
      </p>
      {status === "pending" && <Context sessionId={approval.session_id} />}
      {approval.can_decide ? (
        <Decision approval={approval} decided={decided} />
      ) : (
        <CallInput builtin={builtin} input={edited_input ?? approval.input} />
      )}
      {status === "pending" && !approval.can_decide && (
        <small>This needs someone with the role {approval.by} who did not ask for it.</small>
      )}
      {decided_by && (
        <small>
          {edited_input ? "Edited and allowed" : "Decided"} by {decided_by}
          {deny_message && `: ${deny_message}`}
        </small>
      )}
    </article>
  );
}

function Context({ sessionId }: { sessionId: string }): ReactNode {
  const messages = useList<SessionEvent>(
    `sessions/${sessionId}/events?order=desc&limit=${CONTEXT_MESSAGES}&types[]=user.message&types[]=agent.message`,
  );
  return (
    <details open className="context">
      <summary>The conversation so far</summary>
      <div>
        <div className="stack">
          {messages.more && (
            <button type="button" className="more" onClick={messages.more}>
              Show earlier
            </button>
          )}
          <Loaded data={messages}>
            {(events) => events.toReversed().map((event) => <Message key={event.id} event={event} />)}
          </Loaded>
        </div>
      </div>
    </details>
  );
}
