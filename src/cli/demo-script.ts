import type { Reply } from "../testing/reply.ts";
import type { ModelRequest } from "../testing/request.ts";

interface Order {
  order: string;
  item: string;
  status: string;
  total: number;
  refunded: number;
}

const ORDER_ID = /\b[a-z]-\d+\b/gi;

/** Plays the agent of examples/support-desk: looks the order up, refunds it if asked, and reports what the tools said. */
export function demoScript({
  prompt,
  results,
  tools,
}: Pick<ModelRequest, "prompt" | "results"> & { tools?: string[] }): Reply {
  const request = prompt.normalize("NFKC");
  const id = request.match(ORDER_ID)?.[0];
  const last = results.at(-1);
  if (!last) return { calls: [{ tool: "lookup", input: id ? { order: id } : {} }] };
  if (last.isError) return speak(`Sorry, that did not work. ${last.text}`);
  if (last.tool === "refund") return speak(last.text.replace(/An approver edited.*/s, "A manager changed the amount."));

  const orders: Order[] = JSON.parse(last.text);
  const [order] = orders;
  if (!order) return speak("You have no orders.");
  if (!id) {
    const hint = `I am a script, and understand only requests like "Where is ${order.order}?" or "Refund $5 of ${order.order}".`;
    return speak([...orders.map(describe), hint].join("\n"));
  }
  if (!/refund/i.test(request)) return speak(describe(order));

  if (tools?.includes("mcp__app__refund") === false)
    return speak("I cannot refund on this shop's plan. Please write to the shop.");
  const asked = request.replace(ORDER_ID, "").match(/-?\.?\d+([.,]\d+)*/)?.[0];
  if (asked && !/^\d+(\.\d\d?)?$/.test(asked)) return speak(`I cannot read "${asked}". Write an amount like $12.50.`);
  const amount = Number(asked ?? (order.total - order.refunded).toFixed(2));
  if (!asked && amount === 0) return speak(describe(order));
  return { calls: [{ tool: "refund", input: { order: order.order, amount } }] };
}

function describe({ order, item, status, total, refunded }: Order): string {
  const refund = refunded > 0 ? ` You have been refunded $${refunded.toFixed(2)}.` : "";
  return `Order ${order} (${item}, $${total.toFixed(2)}) has been ${status}.${refund}`;
}

function speak(text: string): Reply {
  return { text: text.split(/(?<= )/), chunkDelayMs: 15 };
}
