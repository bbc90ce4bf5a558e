import { defineConfig, defineTool } from "tenantry";
import { z } from "zod";

// Stands in for the shop's database, so a restart undoes every refund.
const orders = [
  { id: "A-1001", customer: "alice", item: "Trail backpack", status: "shipped", total: 89, refunded: 0 },
  { id: "A-1002", customer: "alice", item: "Two-person tent", status: "delivered", total: 640, refunded: 0 },
];

/** The user comes from the shop's cookie, through `call`. The model cannot choose another. */
function findOrder(id, { user }) {
  const order = orders.find((each) => each.id === id && each.customer === user.id);
  if (!order) throw new Error(`There is no order ${id} on this account.`);
  return order;
}

const lookup = defineTool({
  description: "Look up one of the customer's orders, and show it to them as a card. Amounts are in US dollars.",
  input: z.object({ order: z.string().describe("An order id such as A-1001.") }),
  effect: "none",
  run(input, call) {
    const order = findOrder(input.order, call);
    call.show(order);
    return order;
  },
});

const refund = defineTool({
  description: "Refund part or all of an order.",
  input: z.object({ order: z.string(), amount: z.number().min(0.01).describe("In US dollars.") }),
  approval: [
    // With no `by`, it is the customer who confirms.
    { when: ({ input }) => input.amount <= 100, wait: "turn" },
    { when: ({ input }) => input.amount > 100, by: "manager", editable: ["amount"], wait: "background" },
  ],
  // Many small refunds add up to a large one.
  allowances: [{ sum: "amount", per: "user", within: "24h", max: 500, over: { by: "manager", wait: "background" } }],
  run({ order: id, amount }, call) {
    const order = findOrder(id, call);
    const refunded = Math.round((order.refunded + amount) * 100) / 100;
    if (refunded > order.total)
      throw new Error(`Only $${(order.total - order.refunded).toFixed(2)} is left to refund.`);
    order.refunded = refunded;
    call.show(order);
    return `Refunded $${amount.toFixed(2)} on order ${id}.`;
  },
});

export default defineConfig({
  agents: {
    support: {
      model: "claude-sonnet-5-6",
      system:
        "You handle support for an outdoor shop. Look an order up before you speak of it. " +
        "Refund only what the customer asks for. Answer briefly, in plain text.",
      tools: { lookup, refund },
      handoff: { to: "manager" },
    },
  },
});
