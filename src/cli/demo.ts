import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { demoGuide } from "./demo-guide.ts";
import { demoScript } from "./demo-script.ts";
import { type ServerFlags, serverCommand } from "./server-flags.ts";
import { stopSignal } from "./stop-signal.ts";

const example = (file: string): string =>
  fileURLToPath(new URL(`../../examples/support-desk/${file}`, import.meta.url));

export function demoCommand(): Command {
  return serverCommand("demo", { config: example("demo.config.ts"), data: "./.tenantry/demo" })
    .description("serve an example support desk, on a scripted model unless TENANTRY_MODEL_KEY is set")
    .addHelpText("after", "\nExample:\n  tenantry demo --port 8080")
    .action(run);
}

async function run({ config, ...options }: ServerFlags): Promise<void> {
  // Loaded here so that --help and other commands do not wait for the whole server.
  const [{ loadConfig }, { serve }, { addUser }, { scriptedModel }] = await Promise.all([
    import("../config/load.ts"),
    import("../serve.ts"),
    import("../testing/client.ts"),
    import("../testing/scripted-model.ts"),
  ]);
  const agents = await loadConfig(config);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("TENANTRY_")));
  env.TENANTRY_LOG_LEVEL ||= "warn";

  const scripted = !env.TENANTRY_MODEL_KEY?.trim();
  if (scripted) {
    const model = await scriptedModel((request) => {
      model.requests.length = 0; // A demo may be left running, and nothing reads these.
      return demoScript(request);
    });
    Object.assign(env, { TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: model.url });
  }

  const stopped = stopSignal();
  const server = await serve(agents, { ...options, env }, () => scripted);
  try {
    // A worker has no API to make keys with. Keys are stored hashed, so each start makes new ones.
    const keys =
      options.role === "worker"
        ? undefined
        : {
            alice: (await addUser(server, { tenant: "acme", user: "alice", vars: { name: "Acme", plan: "pro" } })).key,
            manager: (await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] })).key,
            support: (await addUser(server, { tenant: "acme", user: "sam", roles: ["support"] })).key,
            admin: (await addUser(server, { tenant: "acme", user: "ada", roles: ["admin"] })).key,
            gita: (await addUser(server, { tenant: "globex", user: "gita", vars: { name: "Globex", plan: "starter" } }))
              .key,
            operator: env.TENANTRY_OPERATOR_KEY?.trim() ? undefined : server.operatorKey,
          };
    console.log(demoGuide({ url: server.url, scripted, keys, data: options.data, askFile: example("ask.js") }));
    await stopped;
  } finally {
    await server.close();
  }
}
