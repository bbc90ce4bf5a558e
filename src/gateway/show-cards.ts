import type { Queries } from "../db/database.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { withUsedNow } from "../gate/allowances/list-totals.ts";
import { type Approval, noSuchApproval } from "../gate/approvals/approvals.ts";
import { surroundingsOf } from "../gate/inbox/surroundings.ts";
import { principalIn, type Reach, reachOf } from "../tenants/reach.ts";
import { type Card, wireCard } from "./wire/cards.ts";

/** Each as its viewer sees it with the roles that they hold in its tenant. One that was deleted meanwhile is left out. */
export async function showCards(queries: Queries, reach: Reach, approvals: Approval[]): Promise<Card[]> {
  const surroundings = await surroundingsOf(queries, approvals);
  const cards = new Map<string, Card>();
  for (const tenant of new Set(approvals.map(({ tenant_id }) => tenant_id))) {
    const viewer = principalIn(reach, tenant);
    const there = approvals.filter(({ tenant_id }) => tenant_id === tenant);
    for (const approval of await withUsedNow(queries, tenant, there)) {
      const around = surroundings.get(approval.id);
      if (viewer && around) cards.set(approval.id, wireCard(approval, viewer, around));
    }
  }
  return approvals.flatMap(({ id }) => cards.get(id) ?? []);
}

export async function showCard(queries: Queries, viewer: Principal, approval: Approval): Promise<Card> {
  const [card] = await showCards(queries, reachOf(viewer), [approval]);
  if (card) return card;
  throw noSuchApproval(approval.id);
}
