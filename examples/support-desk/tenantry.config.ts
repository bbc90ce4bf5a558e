import { type AgentConfig, type Customer, defineConfig, defineTool } from "tenantry";
import { z } from "zod";
import { findOrder, ordersOf, refundedCents, refundOrder } from "./orders.ts";

// A shop's plan is one of its variables, which only the operator can set. A new shop is on a trial of Pro.
const isPro = ({ tenant }: Customer): boolean => (tenant.vars.plan ?? "pro") === "pro";

// Tenant and user come from the caller's key, through `call`. The model cannot choose them.

export const lookup = defineTool({
  description: "Look up one of the customer's orders, or all of them. Amounts are in US dollars.",
  input: z.object({ order: z.string().optional().describe("An order id such as A-1001. Leave out to list all.") }),
  effect: "none",
  run: (input, call) =>
    (input.order ? [findOrder(call, input.order)] : ordersOf(call)).map((order) => ({
      order: order.id,
      item: order.item,
      status: order.status,
      total: order.totalCents / 100,
      refunded: refundedCents(order) / 100,
    })),
});

export const refund = defineTool({
  description: "Refund part or all of an order.",
  input: z.object({ order: z.string(), amount: z.number().min(0.01).describe("In US dollars.") }),
  effect: "idempotent",
  available: isPro,
  approval: {
    when: ({ input, tenant }) => input.amount > Number(tenant.vars.refundLimit ?? 100),
    by: "manager",
    editable: ["amount"],
    expires: "72h",
  },
  // Many small refunds add up to a large one.
  allowances: [{ sum: "amount", per: "user", within: "24h", max: 500, over: { by: "manager" } }],
  run: (input, call) => {
    const order = findOrder(call, input.order);
    const cents = Math.round(input.amount * 100);
    refundOrder(order, cents, call.id);
    return `Refunded $${(cents / 100).toFixed(2)} on order ${order.id}.`;
  },
});

export const support: AgentConfig = {
  model: (customer) => (isPro(customer) ? "claude-sonnet-5-6" : "claude-haiku-5-5"),
  description: 'Looks up orders and refunds them. Try "Where is A-1001?" or "Refund $500 of A-1002".',
  system: ({ tenant, user }) =>
    `You handle support for the online shop ${tenant.vars.name ?? tenant.id}, and are talking to ${user.id}. ` +
    "Look an order up before you speak of it. Keep your answers short. " +
    (isPro({ tenant, user })
      ? "Refund only what the customer asks for."
      : "You cannot refund. For that, the customer must write to the shop."),
  tools: { lookup, refund },
};

export default defineConfig({
  agents: { support },
  // No approval gets past a rule, not even a manager's edit.
  rules: [
    ({ server, tool, input }) =>
      server === "app" && tool === "refund" && Number(input.amount) > 10_000
        ? { deny: "Over the hard limit of $10,000." }
        : undefined,
  ],
});
