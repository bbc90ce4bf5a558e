import { type ReactNode, useEffect, useRef } from "react";
import { clock } from "../api/clock.ts";
import { inboxChanged } from "../api/inbox-stream.ts";
import { useStore } from "../api/store.ts";
import type { Approval } from "../api/types.ts";
import { dateTime, relative, shown, visible } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { useMe } from "../parts/me.ts";
import { Badge } from "../parts/states.tsx";
import { Context } from "./context.tsx";
import { builtinOf, titleOf } from "./decide.ts";
import { Decision } from "./decision.tsx";
import { NotRecorded, Outcome, useOwnDecision } from "./outcome.tsx";
import { Signatures, Signed } from "./signatures.tsx";
import { TenantName } from "./tenant-name.tsx";
import { Withdraw } from "./withdraw.tsx";

interface CardProps {
  approval: Approval;
  /** Changes when the card moves. */
  place?: string;
  /** Shown before its title. */
  tick?: ReactNode;
  decided?(approval: Approval): void;
}

export function Card({ approval, place, tick, decided }: CardProps): ReactNode {
  const { id, tenant, tool, server, requested_by, agent, subagent, status, created_at, expires_at } = approval;
  const { input, edited_input, replaces, answers, can_decide } = approval;
  const [me, own] = [useMe(), useOwnDecision(approval)];
  const [builtin, title, pending] = [builtinOf(approval), visible(titleOf(approval)), status === "pending"];
  useStore(clock);
  // Any call can use up more of an allowance, and no stream tells of that.
  const showsTotals = pending && approval.allowances.length > 0;
  useEffect(() => (showsTotals ? clock.subscribe(() => inboxChanged()) : undefined), [showsTotals]);
  const card = useRef<HTMLElement>(null);
  const settle = (changed: Approval): void => {
    card.current?.focus({ preventScroll: true });
    decided?.(changed);
  };
  return (
    <article className="card stack approval" aria-label={title} ref={card} tabIndex={-1}>
      <header>
        <TenantName tenant={tenant} />
        <div className="row">
          {tick}
          <h2>{title}</h2>
          {pending || own ? <Badge>{status}</Badge> : <span className="badge">{status}</span>}
        </div>
        <small>
          Through {agent}
          {subagent && ` › ${subagent}`}
          {!builtin && server !== "app" && `, on ${server}`},{" "}
          <a href={`#/approvals/${id}`} title={dateTime(created_at)}>
            <time dateTime={created_at}>{relative(created_at)}</time>
          </a>
          {pending && expires_at && ` · expires ${relative(expires_at)}`}
        </small>
      </header>
      {pending && (approval.reason || approval.blocked_path) && (
        <p>
          {approval.reason} {approval.blocked_path && shown(approval.blocked_path)}
        </p>
      )}
      {pending && <Context approval={approval} />}
      {pending && <Signed approval={approval} changed={settle} />}
      {can_decide ? (
        <Decision key={approval.revision} approval={approval} place={place} decided={settle} />
      ) : (
        <CallInput builtin={builtin} input={edited_input ?? input} replaces={replaces} answers={answers} />
      )}
      {pending && !can_decide && <NotRecorded approval={approval} />}
      {pending ? <Signatures approval={approval} changed={settle} /> : <Outcome approval={approval} />}
      {pending && !can_decide && requested_by === me.user && (
        <div className="row actions">
          <Withdraw id={id} name={tool} tenant={tenant.id} done={settle} />
        </div>
      )}
    </article>
  );
}
