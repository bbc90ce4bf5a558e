import { type ReactNode, useEffect, useState } from "react";
import type { Approval } from "../api/types.ts";
import { titleOf } from "./decide.ts";
import { editsIn, useTyped } from "./edits.tsx";

export const MAX_SELECTED = 100;

/** What a person has seen of a request. Another approver's edit changes it, and so does a new message. */
export const versionOf = ({ revision, conversation }: Approval): string =>
  `${revision} ${conversation?.messages_since}`;

/** A question, a credential and an edit each need more than a yes or a no. */
const isPlain = (approval: Approval): boolean =>
  approval.can_decide && !approval.connect && approval.rule !== "builtins.ask_user" && !editsIn(approval).any;

export interface Selection {
  selected: Approval[];
  /** What can be selected all at once. One with a message that the agent had not read must be ticked by itself. */
  selectable: Approval[];
  select(approvals: Approval[]): void;
}

/** Holds each request as it was when it was ticked. So nothing joins a selection by itself, and what changes drops out. */
export function useSelection(cards: Approval[]): Selection {
  const [ticked, setTicked] = useState(new Map<string, string>());
  const plain = cards.filter(isPlain);
  return {
    selectable: plain.filter(({ conversation }) => !conversation?.messages_since),
    selected: plain.filter((card) => ticked.get(card.id) === versionOf(card)),
    select: (approvals) =>
      setTicked(
        new Map(
          approvals
            .filter(isPlain)
            .slice(0, MAX_SELECTED)
            .map((one) => [one.id, versionOf(one)]),
        ),
      ),
  };
}

export function Tick({
  approval,
  selection: { selected, select },
}: {
  approval: Approval;
  selection: Selection;
}): ReactNode {
  useTyped(approval);
  const [plain, checked] = [isPlain(approval), selected.includes(approval)];
  const others = selected.filter((one) => one !== approval);
  useEffect(() => {
    if (checked && !plain) select(others);
  });
  return (
    approval.can_decide && (
      <input
        type="checkbox"
        aria-label={`Select ${titleOf(approval)}`}
        disabled={!plain || (!checked && selected.length >= MAX_SELECTED)}
        checked={checked}
        onChange={() => select(checked ? others : [...others, approval])}
      />
    )
  );
}
