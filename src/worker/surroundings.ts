import { join } from "node:path";
import type { Agent } from "../agents/agent.ts";
import { modelsOf } from "../agents/agent.ts";
import type { TranscriptEntry } from "../db/tables/transcripts.ts";
import { type ModelProxyOptions, startModelProxy } from "../egress/model-proxy.ts";
import { type NetworkProxyOptions, startNetworkProxy } from "../egress/network-proxy.ts";
import type { Root } from "../gate/path-guard.ts";
import type { ProcessSpec } from "../harness/agent-process.ts";
import { makeConfigFolder, resultsPath } from "../harness/config-folder.ts";
import { INSIDE } from "../sandbox/bubblewrap.ts";
import type { Cell } from "../sandbox/cell.ts";
import type { SessionFolders } from "../workspace/local-folders.ts";
import type { WorkerContext } from "./context.ts";

export interface Tenancy {
  agent: Agent;
  folders: SessionFolders;
  transcriptId: string;
  transcript: readonly TranscriptEntry[];
  model: ModelProxyOptions["handle"];
  network: NetworkProxyOptions["record"];
}

export interface Surroundings {
  spec: ProcessSpec;
  cell: Cell;
  /** The folders that the agent's file tools may reach. The first is the workspace. */
  roots: Root[];
}

/** Builds all that a CLI process lives in: its folders, its two proxies and its sandbox. Each is handed to `later` to undo. */
export async function surround(
  { sandbox, guard, folder }: WorkerContext,
  { agent, folders, transcriptId, transcript, model, network }: Tenancy,
  later: (cleanUp: () => unknown) => void,
): Promise<Surroundings> {
  const scratch = await folder.forProcess();
  later(scratch.remove);
  const [modelSocket, networkSocket] = [join(scratch.sockets, "model"), join(scratch.sockets, "network")];
  later(await startModelProxy({ socket: modelSocket, models: modelsOf(agent), handle: model }));
  const owned = [scratch.sockets, modelSocket, folders.workspace, folders.results];

  let proxy: string | undefined;
  if (agent.network.length > 0) {
    const socket = sandbox.level === "bubblewrap" ? networkSocket : undefined;
    const { url, close } = await startNetworkProxy({ socket, allowed: agent.network, guard, record: network });
    later(close);
    proxy = url ?? `http://127.0.0.1:${INSIDE.proxyPort}`;
    if (socket) owned.push(socket);
  }
  await Promise.all([makeConfigFolder(sandbox, folders, transcriptId, transcript), ...owned.map(sandbox.handOver)]);

  const workspace = sandbox.mount(INSIDE.workspace, folders.workspace, true);
  const config = sandbox.mount(INSIDE.config, folders.config, true);
  const results = { path: resultsPath(config.path, transcriptId), real: folders.results, writable: true };
  const cell = await sandbox.open({
    scratch: scratch.path,
    mounts: [workspace, config, results],
    caps: agent.caps,
    network: proxy !== undefined,
  });
  later(cell.remove);

  const places = {
    ...cell.places,
    workspace: workspace.path,
    config: config.path,
    modelSocket: join(cell.places.sockets, "model"),
    proxy,
  };
  const spawn: ProcessSpec["spawn"] = (command, env) => {
    const child = cell.spawn(command, env);
    if (child.pid) scratch.record(child.pid, transcriptId);
    return child;
  };
  return {
    spec: { agent, places, transcriptId, transcript, spawn },
    cell,
    roots: [workspace, { ...results, writable: false }],
  };
}
