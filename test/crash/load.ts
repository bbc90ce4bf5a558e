import { expect } from "vitest";
import { addUser, continuity, defer } from "../support/index.ts";
import { SECRET } from "../support/suppliers.ts";
import { follow } from "../support/threads.ts";
import { startCustomer } from "./customer.ts";
import { checkInvariants } from "./invariants.ts";
import { checkNotices } from "./notices.ts";
import { crashScript, notesOf, orderOf } from "./script.ts";
import { isStudios, startStudio } from "./studio.ts";
import { isVisitors, startVisitor, visitorScript } from "./visitor.ts";

/** Keeps several sessions of a shop busy until `finish`, which checks every invariant. */
export async function startLoad({ model, key, ...shop }, outside, urls: string[], sessions = 3) {
  const effects = () => [...shop.effects(), ...outside.effects];
  const told = new Map();
  const { faults, add } = continuity(["main", "subagent"]);
  let [requests, studioRequests] = [0, 0];
  let visitorsLast;
  model.script((request) => {
    requests++;
    // A request that the model refused never got here, and is still in the list.
    model.requests.splice(0).forEach(add);
    if (isStudios(request)) {
      studioRequests++;
      if (JSON.stringify(request.body).includes(SECRET)) faults.push(`${request.prompt}: it holds the secret`);
      return follow(request);
    }
    if (isVisitors(request)) {
      visitorsLast = request;
      return visitorScript(request);
    }
    const blocks = request.messages.flatMap(({ content }) => content);
    const notes = notesOf(request.prompt);
    if (notes && !blocks.some(({ source }) => source?.data === btoa(notes)))
      faults.push(`${request.prompt}: its file is missing`);
    for (const { type, tool_use_id, content } of blocks) {
      if (type !== "tool_result") continue;
      const order = orderOf(blocks.find(({ id }) => id === tool_use_id).input);
      const text = JSON.stringify(content);
      told.set(`${order} ${text}`, { order, text });
    }
    return crashScript(request);
  });
  const gateway = { url: urls[0], operatorKey: shop.server.operatorKey };
  const [sam, admin] = await Promise.all(
    [{ user: "sam" }, { user: "ada", roles: ["admin"] }].map((who) => addUser(gateway, { tenant: "acme", ...who })),
  );
  const studio = await startStudio({ customer: sam.key, admin: admin.key }, urls, outside.api);
  const customers = await Promise.all(Array.from({ length: sessions }, (_, n) => startCustomer(`s${n}`, key, urls)));
  const manager = await addUser(gateway, { tenant: "acme", user: "max", roles: ["manager"] });
  const visitor = await startVisitor({ customer: key, manager: manager.key }, urls);
  for (const { abandon } of [...customers, visitor, studio]) defer(abandon);

  return {
    /** Grows whenever the model is asked or a tool has its effect. */
    progress: () => requests + effects().length,
    /** The same for the session with threads alone, which is slower to start than the others. */
    studioProgress: () => studioRequests + outside.api.requests.length,
    async finish({ databaseFailed = false } = {}) {
      outside.calm();
      const [ofVisitor, ofStudio, ...accounts] = await Promise.all([
        visitor.finish(effects, () => visitorsLast),
        studio.finish(effects, databaseFailed),
        ...customers.map(({ finish }) => finish()),
      ]);
      const totals = { ...outside.counts, ...ofVisitor, ...ofStudio };
      for (const account of accounts) {
        for (const [name, count] of Object.entries(checkInvariants(account, effects(), [...told.values()])))
          totals[name] = (totals[name] ?? 0) + count;
      }
      model.requests.splice(0).forEach(add);
      expect(faults, "model requests that were refused, lacked a file, or did not extend the last").toEqual([]);
      return { ...totals, notices: await checkNotices(shop.options, gateway) };
    },
  };
}
