import type { ChatAddToolApproveResponseFunction } from "ai";
import type { ReactNode } from "react";
import { type Message, type Order, withdraw } from "./use-support-chat.ts";

const HANDOFF = {
  waiting: "A person will join you soon.",
  taken: "A person has joined the chat.",
  returned: "You are talking to the agent again.",
  cancelled: "You are no longer waiting for a person.",
};

const dollars = (amount: number): string => amount.toLocaleString("en-US", { style: "currency", currency: "USD" });

interface Props {
  part: Message["parts"][number];
  /** An answer given while a reply streams could be written over by it. */
  busy: boolean;
  answer: ChatAddToolApproveResponseFunction;
}

export function Part({ part, busy, answer }: Props): ReactNode {
  switch (part.type) {
    case "text":
      return <p className="bubble">{part.text}</p>;
    case "data-show":
      return <OrderCard order={part.data.value} />;
    case "data-waiting":
      if (part.data.over) return null;
      return (
        <div className="card waiting">
          <p>Waiting for a manager</p>
          <button type="button" onClick={() => withdraw(part.data.approvalId)}>
            Withdraw
          </button>
        </div>
      );
    case "data-person":
      return (
        <p className="bubble">
          <b>{part.data.name ?? "Our team"}:</b> {part.data.text}
        </p>
      );
    case "data-handoff":
      return <p className="note">{HANDOFF[part.data.status]}</p>;
    case "tool-refund":
      if (part.state !== "approval-requested") return null;
      return (
        <fieldset className="card confirm" disabled={busy}>
          <p>
            Refund {dollars(part.input.amount)} on order {part.input.order}?
          </p>
          <button type="button" className="primary" onClick={() => answer({ id: part.approval.id, approved: true })}>
            Confirm
          </button>
          <button type="button" onClick={() => answer({ id: part.approval.id, approved: false })}>
            Cancel
          </button>
        </fieldset>
      );
    default:
      return null;
  }
}

function OrderCard({ order }: { order: Order }): ReactNode {
  return (
    <article className="card order" aria-label={`Order ${order.id}`}>
      <b>{order.item}</b>
      <span>{dollars(order.total)}</span>
      <span className="note">
        {order.id}, {order.status}
      </span>
      {order.refunded > 0 && <span className="refunded">{dollars(order.refunded)} refunded</span>}
    </article>
  );
}
