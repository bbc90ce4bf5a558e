import { defineConfig, defineTool } from "tenantry";
import { z } from "zod";
import { findOrder, ordersOf, refundedCents, refundOrder } from "./orders.ts";

// Tenant and user come from the caller's key, through `call`. The model cannot choose them.

const lookup = defineTool({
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

const refund = defineTool({
  description: "Refund part or all of an order.",
  input: z.object({ order: z.string(), amount: z.number().min(0.01).describe("In US dollars.") }),
  effect: "idempotent",
  approval: {
    when: ({ input, tenant }) => input.amount > Number(tenant.vars.refundLimit ?? 100),
    by: "manager",
    editable: ["amount"],
    expires: "72h",
  },
  run: (input, call) => {
    const order = findOrder(call, input.order);
    const cents = Math.round(input.amount * 100);
    refundOrder(order, cents, call.id);
    return `Refunded $${(cents / 100).toFixed(2)} on order ${order.id}.`;
  },
});

export default defineConfig({
  agents: {
    support: {
      model: "claude-sonnet-5-6",
      description: 'Looks up orders and refunds them. Try "Where is A-1001?" or "Refund $500 of A-1002".',
      system:
        "You handle support for an online shop. Look an order up before you speak of it. " +
        "Refund only what the customer asks for. Keep your answers short.",
      tools: { lookup, refund },
    },
  },
  // No approval gets past a rule, not even a manager's edit.
  rules: [
    ({ server, tool, input }) =>
      server === "app" && tool === "refund" && Number(input.amount) > 10_000
        ? { deny: "Over the hard limit of $10,000." }
        : undefined,
  ],
});
