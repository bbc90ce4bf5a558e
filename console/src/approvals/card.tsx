import { type ReactNode, useRef } from "react";
import type { Approval, Me } from "../api/types.ts";
import { dateTime, relative, shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Badge } from "../parts/states.tsx";
import { Context } from "./context.tsx";
import { Decision } from "./decision.tsx";
import { Signatures } from "./signatures.tsx";
import { Withdraw } from "./withdraw.tsx";

interface CardProps {
  approval: Approval;
  me: Me;
  /** Changes when the card moves. */
  place?: string;
  decided?(approval: Approval): void;
}

export function Card({ approval, me, place, decided }: CardProps): ReactNode {
  const {
    tool,
    server,
    requested_by,
    agent,
    subagent,
    status,
    created_at,
    expires_at,
    decided_by,
    edited_input,
    deny_message,
  } = approval;
  const builtin = server === "builtin" ? tool : undefined;
  const title = `${builtin === "ask_user" ? "Question" : tool} for ${requested_by}`;
  const card = useRef<HTMLElement>(null);
  const settle = (closed: Approval): void => {
    card.current?.focus({ preventScroll: true });
    decided?.(closed);
  };
  return (
    <article className="card stack" aria-label={title} ref={card} tabIndex={-1}>
      <header>
        <div className="row spread">
          <h2>{title}</h2>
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
      {status === "pending" && (
        <>
          <p>
            {approval.reason} {approval.blocked_path && shown(approval.blocked_path)}
          </p>
          <Context sessionId={approval.session_id} />
        </>
      )}
      {approval.can_decide ? (
        <Decision key={approval.revision} approval={approval} place={place} decided={settle} />
      ) : (
        <CallInput builtin={builtin} input={edited_input ?? approval.input} />
      )}
      {status === "pending" && <Signatures approval={approval} me={me} changed={settle} />}
      {status === "pending" && !approval.can_decide && requested_by === me.user && (
        <div className="row actions">
          <Withdraw id={approval.id} name={tool} done={settle} />
        </div>
      )}
      {decided_by && status !== "cancelled" && (
        <p className={`notice ${status === "allowed" ? "good" : "bad"}`} role="status">
          {edited_input ? "Edited and allowed" : status === "allowed" ? "Allowed" : "Denied"} by{" "}
          {status === "allowed" ? approval.decisions.map(({ user }) => user).join(", ") : decided_by}
          {deny_message && `: ${deny_message}`}
        </p>
      )}
    </article>
  );
}
