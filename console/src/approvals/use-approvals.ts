import { useState } from "react";
import { get, getAll, type Query, withQuery } from "../api/client.ts";
import { inboxChanges } from "../api/inbox-stream.ts";
import type { Approval } from "../api/types.ts";
import { type List, useList, useLoad } from "../api/use-data.ts";

/** The most cards that stay on the page after they have left its list. */
const MAX_KEPT = 100;

export interface Approvals extends List<Approval> {
  /** Of all that match, shown or not. */
  count: number | undefined;
}

/** A live list, across every tenant that the viewer is granted. */
export function useApprovals(filter: Query, order: Query): Approvals {
  const query = { tenants: "all", ...filter };
  const list = useList<Approval>(withQuery("approvals", { ...query, ...order }), inboxChanges);
  const path = list.more ? withQuery("approvals/count", query) : "";
  const counted = useLoad(path, async () => (path ? get<{ count: number }>(path) : undefined), inboxChanges);
  return { ...list, error: list.error ?? counted.error, count: list.more ? counted.value?.count : list.value?.length };
}

/** An answer that was under way must not open a card again. */
const newer = (known: Approval, read = known): Approval =>
  known.status !== "pending" && read.status === "pending" ? known : read;

const byId = (approvals: Approval[]): Map<string, Approval> => new Map(approvals.map((one) => [one.id, one]));

/**
 * A request keeps its card once it is decided, here or elsewhere, so that the next never takes its place unnoticed. The card goes
 * when the request is deleted, or is no longer the viewer's.
 */
export function useCards(list: List<Approval>): {
  cards: Approval[];
  error: Error | undefined;
  update(one: Approval): void;
} {
  const [cards, setCards] = useState<Approval[]>([]);
  const [merged, setMerged] = useState<Approval[]>();
  const listed = byId(list.value ?? []);
  const absent = cards.flatMap(({ id }) => (listed.has(id) ? [] : id));
  const kept = absent.slice(-MAX_KEPT);
  const lookUp = useLoad(
    kept.join(),
    async () =>
      byId(
        kept.length > 0 ? await getAll(withQuery("approvals", { tenants: "all", "ids[]": kept, limit: MAX_KEPT })) : [],
      ),
    inboxChanges,
  );
  const [applied, setApplied] = useState<Map<string, Approval>>();
  if (list.value && list.value !== merged) {
    setMerged(list.value);
    const known = byId(cards);
    setCards([
      ...cards.map((card) => newer(card, listed.get(card.id))),
      ...list.value.filter(({ id }) => !known.has(id)),
    ]);
  } else if (lookUp.value && lookUp.value !== applied) {
    const found = lookUp.value;
    setApplied(found);
    setCards(cards.filter(({ id }) => listed.has(id) || found.has(id)).map((card) => newer(card, found.get(card.id))));
  }
  const update = (changed: Approval): void =>
    setCards((all) => all.map((card) => (card.id === changed.id ? changed : card)));
  return { cards, error: list.error ?? lookUp.error, update };
}
