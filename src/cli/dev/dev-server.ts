import type { Config } from "../../config/define.ts";
import { readEnvironment, VARIABLE_NAMES } from "../../config/environment.ts";
import { startOnPort } from "../../serve.ts";
import type { Started } from "../../start-server.ts";
import type { ServerFlags } from "../server-flags.ts";
import { devGuide } from "./guide.ts";
import { printingCalls, readableLog } from "./lines.ts";
import { claimForDev } from "./refusals.ts";
import { startStandIn } from "./stand-in.ts";
import { keepUsers } from "./users.ts";

export interface DevServer extends Pick<Started<unknown>, "reload" | "close"> {
  /** Makes a user for each role that has none, and gives the text that tells how to sign in. */
  guide(roles: readonly string[]): Promise<string>;
}

/** The environment is read only now, as `serve` does, since loading the config may have added to it. */
export async function startDevServer(
  config: Config,
  flags: ServerFlags,
  readsSkill: (folder: string) => void,
): Promise<DevServer> {
  const env = Object.fromEntries(VARIABLE_NAMES.map((name) => [name, process.env[name]]));
  env.TENANTRY_LOG_LEVEL = env.TENANTRY_LOG_LEVEL?.trim() || "warn";
  const settings = readEnvironment(env);
  claimForDev(flags, settings);
  const standIn = settings.modelKey ? undefined : await startStandIn();
  if (standIn) Object.assign(env, { TENANTRY_MODEL_KEY: "scripted", TENANTRY_MODEL_URL: standIn.url });

  const dev = { logTo: readableLog, watchAudit: printingCalls, readsSkill };
  const server = await startOnPort(config, { ...flags, env, dev }).catch(async (error: unknown) => {
    await standIn?.close();
    throw error;
  });
  return {
    reload: server.reload,
    guide: async (roles) =>
      devGuide({
        url: server.gateway.url,
        banner: server.banner(),
        users: await keepUsers(server.storage, roles),
        operatorKey: settings.operatorKey ? undefined : server.operatorKey,
        standIn: standIn?.url,
      }),
    close: () => server.close().then(standIn?.close),
  };
}
