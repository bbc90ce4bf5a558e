import { z } from "zod";
import { inProcess } from "./in-process.ts";
import { openSession } from "./session.ts";
import { payer } from "./till.ts";

export const isNotice = (text: string) => text.startsWith("<server-notice>");

/** Makes the calls that a message gives as JSON, says "Noted." to a notice, and otherwise echoes. "slow" takes for ever. */
export function helpful({ prompt, results }) {
  if (results.length > 0) return "Done.";
  if (isNotice(prompt)) return "Noted.";
  if (prompt === "slow") return { text: ["Once ", "upon ", ...Array(3000).fill("a time ")], chunkDelayMs: 20 };
  return prompt.startsWith("[") ? { thinking: "On it.", calls: JSON.parse(prompt) } : { text: ["You said: ", prompt] };
}

export const calls = (...made: [tool: string, input: object][]) =>
  JSON.stringify(made.map(([tool, input]) => ({ tool, input })));

/** The tools of an agent whose calls wait in every way. What ran is noted in `paid`. */
export function deskTools(paid) {
  const pay = payer(paid);
  const later = { by: "manager", wait: "background" };
  return {
    refund: pay({ approval: { ...later, editable: ["amount"] } }),
    lapse: pay({ approval: { ...later, expires: "300ms" } }),
    wire: pay({ approval: [later, { by: "director" }] }),
    credit: pay({ approval: { by: "manager" } }),
    confirm: pay({ approval: {} }),
    tip: pay({ approval: { wait: "background" } }),
    order: {
      description: "Finds an order.",
      input: z.object({ id: z.string() }),
      effect: "none",
      run({ id }, call) {
        call.show({ id, card: "only for the page" });
        return `${id} has shipped.`;
      },
    },
    locate: { description: "Asks the browser where it is.", input: z.object({}), client: true },
  };
}

/** A server on `helpful`, whose agent "desk" has those tools and hands off to "support". Each `shop()` is a new tenant. */
export async function openHelpDesk({ agent = {}, agents = {}, ...more } = {}) {
  const paid = [];
  const desk = {
    model: "claude-sonnet-5-6",
    tools: deskTools(paid),
    handoff: { to: "support" },
    sleepAfter: "2s",
    ...agent,
  };
  const server = await inProcess({ agents: { desk, ...agents }, ...more });
  server.model.script(helpful);
  let count = 0;
  async function shop() {
    const tenant = `shop${++count}`;
    const as = async (user: string, ...roles: string[]) => (await server.as({ tenant, user, roles })).client;
    const [ann, mia, admin] = [await as("ann"), await as("mia", "manager"), await as("ada", "admin")];
    const list = async (path: string, query = {}) =>
      (await admin.get(`/v1/${path}`, { query: { order: "asc", limit: 100, ...query } })).data;
    const from = server.model.requests.length;
    return {
      ...{ tenant, as, ann, mia, admin, list },
      open: (client = ann, params = {}) => openSession(client, "desk", params),
      paid: () => paid.filter((call) => call.tenant.id === tenant),
      requests: () => server.model.requests.slice(from),
    };
  }
  return { ...server, shop };
}
