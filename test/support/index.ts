export { addUser, connect } from "../../src/testing/client.ts";
export { eventsAfter, say, toTurn } from "../../src/testing/turn.ts";
export { bareQuery } from "./bare.ts";
export { defer } from "./cleanup.ts";
export { cloudBefore, clouds } from "./clouds/index.ts";
export { databases, freshDatabase, freshDataFolder, query, startPostgres } from "./database.ts";
export { freePort } from "./free-port.ts";
export { inProcess } from "./in-process.ts";
export { loopbackServer } from "./loopback.ts";
export { cliProcesses, isAlive } from "./processes.ts";
export { builtEnvironment, programGroup } from "./programs.ts";
export {
  cliCommand,
  cliPath,
  listening,
  modelKey,
  type ServerOptions,
  type SpawnedServer,
  spawnServer,
} from "./server.ts";
export { confirm, conversation, decide, message, obey, openRunner, openSession, order } from "./session.ts";
export { openShop } from "./shop.ts";
export { tempDir } from "./temp-dir.ts";
export { continuity, faultsIn } from "./unbroken.ts";
export { until } from "./until.ts";
export { allAsleep, asleep, metric } from "./watch-server.ts";
