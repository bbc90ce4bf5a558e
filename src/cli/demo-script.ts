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
const WANTS_PERSON = /\b(person|human|someone|somebody|staff)\b/i;
/** A line of the server's notice on a call that waited: what became of it, and its result as JSON. */
const OUTCOME = /^- Your call of \w+ \(\w+\), which waited, (.*?)\. .*?Its result: (".*")$/gm;

/** Plays the agent of examples/support-desk: looks an order up, refunds it or fetches a person if asked, and reports back. */
export function demoScript({
  prompt,
  results,
  tools,
}: Pick<ModelRequest, "prompt" | "results"> & { tools?: string[] }): Reply {
  if (prompt.startsWith("<server-notice>")) return speak(news(prompt));
  const request = prompt.normalize("NFKC");
  const id = request.match(ORDER_ID)?.[0];
  const last = results.at(-1);
  if (!last && WANTS_PERSON.test(request))
    return { calls: [{ tool: "ask_for_person", input: { reason: "The customer asked for a person." } }] };
  if (!last) return { calls: [{ tool: "lookup", input: id ? { order: id } : {} }] };
  if (last.text.startsWith("This call has not run."))
    return speak(
      "That refund needs a manager. I will tell you when they have decided. Ask me anything else meanwhile.",
    );
  if (last.isError) return speak(`Sorry, that did not work. ${last.text}`);
  if (last.tool === "ask_for_person") return speak("I have asked for a person. Until one comes, I can go on helping.");
  if (last.tool === "refund") return speak(last.text.replace(/An approver edited.*/s, "A manager changed the amount."));

  const orders: Order[] = JSON.parse(last.text);
  const [order] = orders;
  if (!order) return speak("You have no orders.");
  if (!id) {
    const hint = `I am a script, and understand only requests like "Where is ${order.order}?", "Refund $5 of ${order.order}" or "I want a person".`;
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

function news(notice: string): string {
  const outcomes = [...notice.matchAll(OUTCOME)].map(([line, outcome, result = '""']) => {
    if (outcome !== "has now run") return `Your refund was not made. ${JSON.parse(result)}`;
    return `A manager ${line.includes("An approver edited") ? "changed the amount" : "agreed"}. ${JSON.parse(result)}`;
  });
  return outcomes.join("\n") || "This is the agent again. What else can I do for you?";
}

function describe({ order, item, status, total, refunded }: Order): string {
  const refund = refunded > 0 ? ` You have been refunded $${refunded.toFixed(2)}.` : "";
  return `Order ${order} (${item}, $${total.toFixed(2)}) has been ${status}.${refund}`;
}

function speak(text: string): Reply {
  return { text: text.split(/(?<= )/), chunkDelayMs: 15 };
}
