// What lets the example run with no key and no staff. Your own server needs none of it.
import { scriptedModel } from "tenantry/testing";

export async function chooseModel() {
  const env = { TENANTRY_LOG_LEVEL: "warn", ...process.env };
  if (env.TENANTRY_MODEL_KEY?.trim()) return { scripted: false, env };
  const model = await scriptedModel((request) => {
    model.requests.length = 0; // It may be left running, and nothing reads these.
    return script(request);
  });
  return { scripted: true, env: { ...env, TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: model.url } };
}

/** A link that opens the console as a manager. Keys are stored hashed, so each start makes a new one. */
export async function managerLink(base, operatorKey) {
  const post = async (path, body) => {
    const headers = { "x-api-key": operatorKey };
    const response = await fetch(base + path, { method: "POST", headers, body: JSON.stringify(body) });
    // After the first start, the tenant exists.
    if (!response.ok && response.status !== 409) throw new Error(await response.text());
    return response.json();
  };
  await post("/v1/tenants", { id: "shop" });
  const { key } = await post("/v1/tenants/shop/keys", { user: "max", roles: ["manager"] });
  return `${base}/#key=${key}`;
}

const POLICY = [
  "You can return anything within 30 days of delivery, as long as it is clean and complete.",
  "Tents may have been pitched once, indoors or on dry grass. Boots may have been worn around the house.",
  "Pack the item in its own box if you still have it, and put the order number inside.",
  "We pay the postage if the item was faulty or was not what you ordered. Otherwise it costs $5.",
  "A refund goes back to the card that you paid with, and takes up to five working days to show.",
  "Gas, food and anything cut to length cannot be returned. That is the whole policy.",
].join(" ");

const speak = (text, chunkDelayMs = 15) => ({ text: text.split(/(?<= )/), chunkDelayMs });

function script({ prompt, results }) {
  if (prompt.startsWith("<server-notice>")) return speak(newsIn(prompt));
  if (results.length > 0) return speak(outcomeOf(results.at(-1)));

  const order = /\bA-\d+/i.exec(prompt)?.[0].toUpperCase();
  const amount = Number(/\$(\d+(\.\d\d?)?)(?![.,]?\d)/.exec(prompt)?.[1]);
  if (order && amount && /refund/i.test(prompt)) return { calls: [{ tool: "refund", input: { order, amount } }] };
  if (order && !/refund/i.test(prompt)) return { calls: [{ tool: "lookup", input: { order } }] };
  if (/person|human/i.test(prompt)) return { calls: [{ tool: "ask_for_person", input: { reason: prompt } }] };
  if (/news/i.test(prompt)) return speak("Nothing new. When a manager decides a refund, I tell you here at once.");
  // Slowly, to leave time for Stop or a reload.
  if (/return|policy/i.test(prompt)) return speak(POLICY, 150);
  return speak('I am a script, and understand only requests like "Where is A-1001?" or "Refund $20 of A-1001".');
}

function outcomeOf({ tool, input, text, isError }) {
  if (tool === "lookup") return isError ? text : `Your order has been ${JSON.parse(text).status}.`;
  if (tool === "ask_for_person") return "I have asked for a person, and can go on helping until one comes.";
  if (text.startsWith("Refunded")) return text;
  if (text.includes("Not asked for again")) return "I have already asked a manager about that one.";
  if (isError) return text.startsWith("Not run") ? "Nothing was refunded." : `Nothing was refunded. ${text}`;
  return `I have asked a manager about the $${input.amount}, and will tell you here. Is there anything else?`;
}

function newsIn(notice) {
  const refunded = notice.match(/Refunded \$[\d.]+ on order A-\d+\./g);
  if (refunded) return `Good news: a manager has agreed. ${refunded.join(" ")}`;
  return /Your call of/.test(notice) ? "I am sorry, that refund was not made." : "I am back. What else can I do?";
}
