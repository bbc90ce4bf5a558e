// A shop's own server: its page, its cookie sign-in, and Tenantry under /agents.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import express from "express";
import { createHandler } from "tenantry";
import { chooseModel, managerLink } from "./demo.js";
import config from "./tenantry.config.js";

const { values: flags } = parseArgs({
  options: { port: { type: "string", default: "7500" }, data: { type: "string", default: ".tenantry/widget" } },
});

const sessions = new Map();
const userOf = ({ headers }) => sessions.get(/(?:^|; )shop_session=([^;]+)/.exec(headers.cookie ?? "")?.[1]);

const model = await chooseModel();
const agents = await createHandler(config, {
  basePath: "/agents",
  authenticate(request) {
    const user = userOf(request);
    return user && { tenant: "shop", user: user.id, name: user.name };
  },
  data: flags.data,
  env: model.env,
});

const app = express();
app.use("/agents", agents.listener);
app.use(express.static(fileURLToPath(new URL("dist", import.meta.url))));
app.get("/me", (request, response) => response.json({ name: userOf(request)?.name, scripted: model.scripted }));
// A real shop checks a password here.
app.post("/sign-in", (_, response) => {
  const session = randomUUID();
  sessions.set(session, { id: "alice", name: "Alice" });
  response.cookie("shop_session", session, { httpOnly: true, sameSite: "lax" }).redirect(303, "/");
});

const server = app.listen(Number(flags.port), "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, async () => {
    await agents.close();
    process.exit();
  });
}

console.log(`The shop is open${model.scripted ? ", with a script in place of a model" : ""}.

  As the customer  ${url}
  As the manager   ${await managerLink(`${url}/agents`, agents.operatorKey)}

Press Ctrl-C to stop.`);
