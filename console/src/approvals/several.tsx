import { type ReactNode, useEffect, useId, useRef, useState } from "react";
import type { Approval } from "../api/types.ts";
import { visible } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { builtinOf, decide, titleOf } from "./decide.ts";
import { DecideButton, ReasonField } from "./deciding.tsx";
import { versionOf } from "./selection.tsx";
import { TenantName } from "./tenant-name.tsx";
import { useSettled } from "./use-settled.ts";

export interface Batch {
  result: "allow" | "deny";
  /** As they were when the review opened. */
  approvals: Approval[];
}

interface SeveralProps extends Batch {
  /** The page's cards as they are now. */
  cards: Approval[];
  decided(approval: Approval): void;
  /** `sent` is false if it was cancelled. */
  close(sent: boolean): void;
}

interface Result {
  taken: boolean;
  text: string;
}

/** Shows all that is about to be decided, and then decides each as its own card would. */
export function Several({ result, approvals, cards, decided, close }: SeveralProps): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const latest = useRef(cards);
  const heading = useId();
  useEffect(() => {
    latest.current = cards;
  });
  useEffect(() => dialog.current?.showModal(), []);
  const [reason, setReason] = useState("");
  const [results, setResults] = useState<Result[]>();
  const settled = useSettled("");
  const [verb, done] = result === "allow" ? ["Allow", "Allowed"] : ["Deny", "Denied"];

  async function decideOne(approval: Approval): Promise<Result> {
    const now = latest.current.find(({ id }) => id === approval.id);
    if (now?.status === "pending" && versionOf(now) !== versionOf(approval))
      return { taken: false, text: "Left waiting: it was edited, or a message was sent, after you selected it." };
    try {
      const after = await decide(approval, {
        result,
        ...(result === "deny" && { deny_message: reason.trim() || null }),
      });
      decided(after);
      const missing = after.status === "pending" ? ` It needs ${after.people - after.decisions.length} more.` : "";
      return { taken: true, text: `${done} by you.${missing}` };
    } catch (error) {
      return { taken: false, text: (error as Error).message };
    }
  }
  async function decideAll(): Promise<void> {
    setResults([]);
    for (const approval of approvals) {
      // Closing the review stops before the next.
      if (!dialog.current?.open) return;
      const one = await decideOne(approval);
      setResults((all = []) => [...all, one]);
    }
  }

  const over = results?.length === approvals.length;
  return (
    <dialog
      ref={dialog}
      className="card several"
      aria-labelledby={heading}
      onClose={() => close(results !== undefined)}
    >
      <h2 id={heading}>
        {verb} {approvals.length === 1 ? "1 request" : `${approvals.length} requests`}
      </h2>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be in reach of the keyboard. */}
      <ol tabIndex={0}>
        {approvals.map((approval, index) => (
          <Row key={approval.id} approval={approval} result={results?.[index]} />
        ))}
      </ol>
      {result === "deny" && !results && <ReasonField of={approvals} value={reason} onChange={setReason} />}
      <p role="status">
        {results && `${done} ${results.filter(({ taken }) => taken).length} of ${approvals.length}${over ? "." : "…"}`}
      </p>
      <div className="row actions">
        <DecideButton
          denies={result === "deny" && !over}
          waits={!over && (!settled || results !== undefined)}
          act={over ? () => dialog.current?.close() : decideAll}
        >
          {over ? "Close" : `${verb} ${approvals.length}`}
        </DecideButton>
        {!over && (
          <button type="button" onClick={() => dialog.current?.close()}>
            {results ? "Stop" : "Cancel"}
          </button>
        )}
      </div>
    </dialog>
  );
}

function Row({ approval, result }: { approval: Approval; result: Result | undefined }): ReactNode {
  const { tenant, input, replaces, reason, conversation } = approval;
  return (
    <li className="stack">
      <div>
        <TenantName tenant={tenant} />
        <strong>{visible(titleOf(approval))}</strong> <small>{reason}</small>
      </div>
      <CallInput builtin={builtinOf(approval)} input={input} replaces={replaces} />
      {result ? (
        <p className={`notice ${result.taken ? "good" : "warn"}`}>{result.text}</p>
      ) : (
        Boolean(conversation?.messages_since) && (
          <p className="notice warn">It has a message that the agent had not read when it asked.</p>
        )
      )}
    </li>
  );
}
