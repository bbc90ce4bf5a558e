import { z } from "zod";
import { inProcess } from "./in-process.ts";
import { obey, openRunner, order } from "./session.ts";

const input = z.object({ amount: z.any().optional(), order: z.string().optional(), does: z.string().optional() });

/** A tool that pays, and notes that in `paid`. With `does` it throws first, or pays and then never answers, or only at `finish()`. */
export const payer =
  (paid) =>
  (more = {}) => ({
    description: "Pays.",
    input,
    async run(given, call) {
      if (given.does === "throw") throw new Error("Declined.");
      paid.push({ ...given, ...call });
      if (given.does === "hang") await new Promise(() => {});
      if (given.does === "wait") await new Promise((finish) => Object.assign(paid.at(-1), { finish }));
      return "Paid.";
    },
    ...more,
  });

/** A server on `obey` whose one agent, "till", has these tools. Each `shop()` is a new tenant. */
export async function openTill(tools, more = {}) {
  const server = await inProcess({
    agents: { till: { model: "claude-sonnet-5-6", tools, sleepAfter: "1s" } },
    ...more,
  });
  // A rule gets 5 seconds, and starting three processes may take longer. So calls that are to race set off together.
  const racers = [];
  server.model.script(async (request) => {
    if (request.prompt.includes('"race"') && request.results.length === 0)
      await new Promise((go) => racers.push(go) === 3 && racers.splice(0).map((each) => each()));
    return obey(request);
  });
  let count = 0;
  async function shop(vars = {}) {
    const tenant = `shop${++count}`;
    const as = async (user: string, ...roles: string[]) => (await server.as({ tenant, user, roles, vars })).client;
    const [ann, admin] = [await as("ann"), await as("ada", "admin")];
    const list = async (path: string, query = {}) =>
      (await admin.get(`/v1/${path}`, { query: { order: "asc", limit: 100, ...query } })).data;
    const open = (client = ann, params = {}) => openRunner(client, "till", params);
    /** A new session whose call waits, and that approval's id. */
    async function park(call, client = ann) {
      const session = await open(client);
      await session.post(order(call));
      return { session, id: (await session.waiting())[0] };
    }
    return { tenant, as, ann, admin, list, open, park };
  }
  return { ...server, shop };
}

export const statusOf = (request) =>
  request.then(
    () => 200,
    ({ status }) => status,
  );
