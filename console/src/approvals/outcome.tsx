import type { ReactNode } from "react";
import type { Approval } from "../api/types.ts";
import { dateTime, shown, visible } from "../format.ts";
import { useMe } from "../parts/me.ts";
import { builtinOf, useMissed } from "./decide.ts";

const EDIT_CHARS = 200;

/** Whether the viewer's own decision is one that stands. Only then may a card look like their success. */
export function useOwnDecision({ id, status, decisions }: Approval): boolean {
  const [{ user }, missed] = [useMe(), useMissed(id)];
  const result = status === "allowed" ? "allow" : "deny";
  return !missed && decisions.some((decision) => decision.user === user && decision.result === result);
}

function headline(approval: Approval): string {
  const { status, decisions, decided_by, edited_input, answers } = approval;
  if (status === "expired") return "Nobody decided this in time, so it did not run";
  if (status === "cancelled") return "This was withdrawn or stopped, so it did not run";
  if (status === "denied") return `${builtinOf(approval) === "ask_user" ? "Skipped" : "Denied"} by ${decided_by}`;
  const [first, ...others] = decisions.map(({ user }) => user);
  if (!edited_input) return `${answers ? "Answered" : "Allowed"} by ${[first, ...others].join(", ")}`;
  // An edit voids what was signed before it, so only the first can have made one.
  return `Edited and allowed by ${first}${others.length > 0 ? `, and then allowed by ${others.join(", ")}` : ""}`;
}

/** How a closed request ended: by whom, when, with what edits, and why. */
export function Outcome({ approval }: { approval: Approval }): ReactNode {
  const { id, status, closed_at, deny_message } = approval;
  const [own, missed] = [useOwnDecision(approval), useMissed(id)];
  return (
    <>
      {missed && <TooLate />}
      <div className={`notice outcome ${own ? (status === "allowed" ? "good" : "bad") : ""}`} role="status">
        <span>
          {visible(headline(approval))}
          {deny_message && (
            <>
              : <bdi>{visible(deny_message)}</bdi>
            </>
          )}
        </span>
        <Changes approval={approval} />
        {closed_at && (
          <small>
            <time dateTime={closed_at}>{dateTime(closed_at)}</time>
          </small>
        )}
      </div>
    </>
  );
}

/** Each field that an approver has edited, as it was and as it is. */
export function Changes({
  approval: { original_input: before, edited_input: after },
}: {
  approval: Approval;
}): ReactNode {
  const edits = Object.keys(after ?? {}).filter((name) => shown(before?.[name]) !== shown(after?.[name]));
  const brief = (value: unknown): string => shown(value).replace(new RegExp(`(?<=^.{${EDIT_CHARS}}).+`, "su"), "…");
  return edits.map((name) => (
    <span key={name} className="code">
      {visible(name)}: {brief(before?.[name]) || "nothing"} → {brief(after?.[name])}
    </span>
  ));
}

export const TooLate = (): ReactNode => (
  <p className="notice warn" role="alert">
    Your decision came too late, and changed nothing.
  </p>
);

/** For a request that still waits, after a decision that lost a race. */
export function NotRecorded({ approval: { id, revision } }: { approval: Approval }): ReactNode {
  const missed = useMissed(id);
  return (
    missed && (
      <p className="notice warn" role="alert">
        {missed.revision === revision
          ? missed.message
          : "Your decision was not recorded, because someone edited this call first. Check it again."}
      </p>
    )
  );
}
