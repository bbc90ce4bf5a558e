import { type ReactNode, useEffect } from "react";
import { isHidden } from "../api/errors.ts";
import type { Approval } from "../api/types.ts";
import { useGet } from "../api/use-data.ts";
import { Decision } from "../approvals/decision.tsx";
import { Withdraw } from "../approvals/withdraw.tsx";
import { Loaded } from "../parts/states.tsx";
import type { Call } from "./calls.ts";

function whoDecides({ roles, people }: Call["approvers"]): string {
  if (roles.length === 0) return "someone else";
  return `${people > 1 ? `${people} people` : "someone"} with the role ${roles.join(" or ")}`;
}

/** A call that waits: the form to decide it, or else who will. `children` show its input. */
export function Waiting({ call, own, children }: { call: Call; own: boolean; children: ReactNode }): ReactNode {
  const approval = useGet<Approval>(`approvals/${call.id}`);
  const { reload } = approval;
  const signed = JSON.stringify(call.decision);
  useEffect(() => {
    if (signed) reload();
  }, [signed, reload]);
  // An approver's copy knows of a reassignment. Someone who only reads the conversation has just the event.
  const forAnother = (known?: Approval): ReactNode => (
    <>
      {children}
      <div className="notice warn">
        <span>
          This is waiting for approval by {whoDecides(known ?? call.approvers)}.{" "}
          {call.background ? "The conversation can go on meanwhile." : "You can leave this page: it goes on by itself."}
        </span>
        {own && <Withdraw id={call.id} name={call.name} />}
      </div>
    </>
  );
  if (isHidden(approval.error)) return forAnother();
  return (
    <Loaded data={approval}>
      {(value) =>
        value.can_decide ? (
          <Decision
            key={value.revision}
            approval={value}
            decided={() => document.querySelector<HTMLElement>(".composer textarea")?.focus()}
          />
        ) : (
          forAnother(value)
        )
      }
    </Loaded>
  );
}
