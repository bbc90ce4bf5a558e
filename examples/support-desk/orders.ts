// Stands in for a shop's own database. It lives in memory, so a restart undoes every refund.

import type { Customer } from "tenantry";

export interface Order {
  tenant: string;
  customer: string;
  id: string;
  item: string;
  status: "shipped" | "delivered";
  totalCents: number;
}

const orders: Order[] = [
  { tenant: "acme", customer: "alice", id: "A-1001", item: "Trail backpack", status: "shipped", totalCents: 8900 },
  { tenant: "acme", customer: "alice", id: "A-1002", item: "Two-person tent", status: "delivered", totalCents: 64000 },
  { tenant: "acme", customer: "amir", id: "A-1003", item: "Camping stove", status: "delivered", totalCents: 5450 },
  { tenant: "globex", customer: "gita", id: "G-2001", item: "Desk lamp", status: "delivered", totalCents: 4200 },
];

const refunds = new Map<string, { order: Order; cents: number }>();

export function ordersOf({ tenant, user }: Customer): Order[] {
  return orders.filter((order) => order.tenant === tenant.id && order.customer === user.id);
}

/** Another customer's order looks the same as one that does not exist. */
export function findOrder(customer: Customer, id: string): Order {
  const order = ordersOf(customer).find((candidate) => candidate.id === id.trim().toUpperCase());
  if (!order) throw new Error(`There is no order ${id} on this account.`);
  return order;
}

export function refundedCents(order: Order): number {
  return [...refunds.values()].reduce((sum, refund) => sum + (refund.order === order ? refund.cents : 0), 0);
}

/** A repeat with the same key changes nothing. */
export function refundOrder(order: Order, cents: number, idempotencyKey: string): void {
  if (refunds.has(idempotencyKey)) return;
  const left = order.totalCents - refundedCents(order);
  if (cents > left) throw new Error(`Only $${(left / 100).toFixed(2)} of order ${order.id} is left to refund.`);
  refunds.set(idempotencyKey, { order, cents });
}
