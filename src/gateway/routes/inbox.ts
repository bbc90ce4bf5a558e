// Reading approvals, in the request's tenant or in every one that the caller is granted.
import { z } from "@hono/zod-openapi";
import type { Principal } from "../../db/tables/tenants.ts";
import { noSuchApproval, refuseUnlessTheirs } from "../../gate/approvals/approvals.ts";
import { approvalStatus } from "../../gate/approvals/view.ts";
import { countApprovals, listApprovals } from "../../gate/inbox/list-approvals.ts";
import { principalIn, type Reach, reachOf } from "../../tenants/reach.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { isSuspended, userSuspended } from "../../tenants/suspensions.ts";
import { anyUser } from "../access.ts";
import type { Http } from "../context.ts";
import { get, type Route } from "../route.ts";
import { showCard, showCards } from "../show-cards.ts";
import type { OpenStreams } from "../stream/open-streams.ts";
import { cardSchema } from "../wire/cards.ts";
import { identifier } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const scope = z.object({
  tenants: z.literal("all").optional().describe("Every tenant that you are granted, and not only the request's."),
});

const name = identifier(256).optional();
const filter = scope.extend({
  status: z.enum([...approvalStatus.options, "closed"]).optional(),
  session_id: z.string().optional(),
  "ids[]": z.array(z.string()).max(100).optional(),
  ...{ tenant: name, tool: name, agent: name, requested_by: name, decided_by: name },
});

const reachIn = ({
  http,
  principal,
  query,
}: {
  http: Http;
  principal: Principal;
  query: z.output<typeof scope>;
}): Reach => (query.tenants && http.var.reach) || reachOf(principal);

const list = get(
  {
    path: "/v1/approvals",
    access: anyUser,
    summary: "List the approvals that are yours to decide; for an admin, all",
    query: filter.extend({
      ...pageQuery.shape,
      order_by: z
        .enum(["created_at", "closed_at"])
        .default("created_at")
        .describe("`closed_at` leaves out the pending."),
    }),
    response: pageOf(cardSchema),
  },
  async (input) => {
    const [{ queries, query }, reach] = [input, reachIn(input)];
    const { rows, next } = await listApprovals(queries, reach, query, query);
    return { data: await showCards(queries, reach, rows), next_page: encodeCursor(next) };
  },
);

const count = get(
  {
    path: "/v1/approvals/count",
    access: anyUser,
    summary: "Count what the list would give",
    query: filter,
    response: z.object({ count: z.number(), can_decide: z.number().describe("Those of them that wait for you.") }),
  },
  (input) => countApprovals(input.queries, reachIn(input), input.query),
);

const one = get(
  {
    path: "/v1/approvals/{approval_id}",
    access: anyUser,
    summary: "Get an approval",
    query: scope,
    response: cardSchema,
  },
  async (input) => {
    const { queries, params } = input;
    const approval = await queries
      .selectFrom("approvals")
      .selectAll()
      .where("id", "=", params.approval_id)
      .executeTakeFirst();
    const viewer = approval && principalIn(reachIn(input), approval.tenant_id);
    if (!approval || !viewer) throw noSuchApproval(params.approval_id);
    if (viewer.tenant !== input.principal.tenant && (await isSuspended(queries, viewer))) throw userSuspended();
    if (!isAdmin(viewer) && viewer.user !== approval.owner) refuseUnlessTheirs(viewer, approval);
    return showCard(queries, viewer, approval);
  },
);

/** In this order, or "count" would be taken for an id. */
export const inboxRoutes = (streams: OpenStreams): Route[] => [list, count, one, stream(streams)];

const stream = (streams: OpenStreams): Route =>
  get(
    {
      path: "/v1/inbox/stream",
      access: anyUser,
      summary: "Hear when an approval or a handoff that you can see has changed",
      query: scope,
      response: z.object({
        type: z.literal("inbox"),
        approvals: z.number().describe("How many wait for you."),
        handoffs: z.number().describe("How many wait in your queue, in the request's tenant."),
      }),
      mediaType: "text/event-stream",
    },
    async (input) => streams.openInbox(input.http, { principal: input.principal, reach: reachIn(input) }),
  );
