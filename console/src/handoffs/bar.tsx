import type { ReactNode } from "react";
import type { SessionEvent } from "../api/types.ts";
import { ActionButton } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";
import { nameOf, useHandoff } from "./handoff.ts";
import { StepIn } from "./step-in.tsx";

/** Tells a customer who is answering, and lets them ask for a person. */
export function HandoffBar({ id, events }: { id: string; events: readonly SessionEvent[] }): ReactNode {
  const { value: handoff, act } = useHandoff(id, events);
  const { user } = useMe();
  if (!handoff || (handoff.status === "none" && !handoff.role)) return null;
  const own = handoff.user === user;
  const stepIn = !own && <StepIn handoff={handoff} />;
  if (handoff.status === "none")
    return (
      <div className="row offer">
        {own ? <ActionButton act={() => act("")}>Ask for a person</ActionButton> : stepIn}
      </div>
    );
  if (handoff.status === "waiting")
    return (
      <div className="notice warn" role="status">
        <span>Waiting for a person. The assistant answers meanwhile.</span>
        {own ? <ActionButton act={() => act("/cancel")}>Cancel request</ActionButton> : stepIn}
      </div>
    );
  return (
    <div className="notice live" role="status">
      <span>
        {own ? "You are" : `${handoff.user} is`} talking to <bdi>{nameOf(handoff)}</bdi>, a person. The assistant is
        paused.
      </span>
      {stepIn}
    </div>
  );
}
