import { join } from "node:path";
import { type Agent, mayReach, modelsOf, usesFiles } from "../../agents/agent.ts";
import { Refusal } from "../../db/refusal.ts";
import type { TranscriptEntry } from "../../db/tables/transcripts.ts";
import { type ModelProxyOptions, startModelProxy } from "../../egress/model-proxy.ts";
import { type NetworkProxyOptions, startNetworkProxy } from "../../egress/network-proxy.ts";
import type { Root } from "../../gate/policy/path-guard.ts";
import type { ProcessSpec } from "../../harness/agent-process.ts";
import { makeConfigFolder, resultsPath } from "../../harness/config-folder.ts";
import { writePlugin } from "../../harness/plugin.ts";
import { servedSkills } from "../../harness/subagents.ts";
import { matchesHost } from "../../net/hosts.ts";
import { INSIDE } from "../../sandbox/bubblewrap.ts";
import type { Cell } from "../../sandbox/cell.ts";
import type { WorkerContext } from "../context.ts";
import { giveAll } from "../provisions/provide.ts";
import type { Provision } from "../provisions/provision.ts";
import { foldersIn } from "./session-files.ts";
import type { TurnHost } from "./session-process.ts";

export interface ProcessPlan {
  agent: Agent;
  provisions: readonly Provision[];
  /** The session's folder on this host, with its folders in place. */
  home: string;
  /** Its team's folder. */
  shared: string | undefined;
  trimmed: boolean;
  transcriptId: string;
  transcript: readonly TranscriptEntry[];
  model: ModelProxyOptions["handle"];
  network: NetworkProxyOptions["record"];
  barsHost: TurnHost["barsHost"];
}

export interface ProcessEnvironment {
  spec: ProcessSpec;
  cell: Cell;
  /** The folders that the agent's file tools may reach, once its folder is at `home`. The first is the workspace. */
  rootsAt(home: string): Root[];
}

/** Builds all that a CLI process lives in: its folders, its two proxies and its sandbox. Each is handed to `later` to undo. */
export async function prepareEnvironment(
  { sandbox, guard, folder, local, fault }: WorkerContext,
  { agent, provisions, home, shared, trimmed, transcriptId, transcript, model, network, barsHost }: ProcessPlan,
  later: (cleanUp: () => unknown) => void,
): Promise<ProcessEnvironment> {
  const folders = foldersIn(home);
  const skills = servedSkills(agent);
  const filled = (async () => {
    await Promise.all([local.discard(folders.config), local.discard(folders.plugin)]);
    if (skills.length > 0) await writePlugin(folders.plugin, skills, sandbox.handOver);
    await makeConfigFolder(sandbox, folders, transcriptId, transcript);
  })();
  // That goes on meanwhile. If something else fails first, the next process must not meet it half done.
  const settled = Promise.allSettled([filled]);
  later(() => settled);
  const scratch = await folder.forProcess();
  later(scratch.remove);
  const [modelSocket, networkSocket] = [join(scratch.sockets, "model"), join(scratch.sockets, "network")];
  later(
    await startModelProxy({
      socket: modelSocket,
      models: modelsOf(agent),
      handle: model,
      report: (error) => fault("model_proxy", error),
    }),
  );
  const owned = [scratch.sockets, modelSocket];
  const given = await giveAll(provisions, { home, scratch: scratch.path, later });

  let proxy: string | undefined;
  if (agent.network.length + given.hosts.length > 0) {
    const socket = sandbox.level === "bubblewrap" ? networkSocket : undefined;
    const { url, close } = await startNetworkProxy({
      socket,
      allowed: (host, port) =>
        (mayReach(agent, host, port) || matchesHost(given.hosts, host, port)) && !barsHost(host, port),
      guard,
      intercept: given.intercept,
      record: (attempt) =>
        network(attempt).catch((error: unknown) => {
          if (!(error instanceof Refusal)) fault("network_proxy", error);
          throw error;
        }),
    });
    later(close);
    proxy = url ?? `http://127.0.0.1:${INSIDE.proxyPort}`;
    if (socket) owned.push(socket);
  }

  const workspace = sandbox.mount(INSIDE.workspace, folders.workspace, true);
  const config = sandbox.mount(INSIDE.config, folders.config, true);
  const results = { path: resultsPath(config.path, transcriptId), real: folders.results, writable: true };
  const others = [
    usesFiles(agent) && {
      ...sandbox.mount(INSIDE.outputs, folders.outputs, true),
      holds: "is for files that you deliver to the user",
    },
    usesFiles(agent) && {
      ...sandbox.mount(INSIDE.uploads, folders.uploads, false),
      holds: "holds any files that the user has attached, read-only",
    },
    agent.memory && {
      ...sandbox.mount(INSIDE.memory, folders.memory, true),
      holds: `is your memory, kept across this ${agent.memory}'s sessions. Look there before you start, and keep there what will matter later`,
    },
    shared && { ...sandbox.mount(INSIDE.shared, shared, true), holds: "is shared with your teammates" },
  ].filter((mount) => typeof mount === "object");
  const notes = [...others.map(({ path, holds }) => `The folder ${path} ${holds}.`), ...given.notes];
  const plugin = skills.length > 0 ? [sandbox.mount(INSIDE.plugin, folders.plugin, false)] : [];
  const user = usesFiles(agent) ? [sandbox.mount(INSIDE.user, folders.user, true)] : [];
  const cell = await sandbox.open({
    scratch: scratch.path,
    mounts: [workspace, config, results, ...others, ...user, ...plugin, ...given.folders, ...given.files],
    caps: agent.caps,
    network: proxy !== undefined,
  });
  later(cell.remove);
  await Promise.all([filled, ...owned.map(sandbox.handOver)]);

  const places = {
    ...cell.places,
    notes,
    variables: given.variables,
    programs: given.programs,
    plugin: plugin[0]?.path,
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
  // The first that holds a path counts, and a provision's folder may lie inside another.
  const roots = [
    workspace,
    ...given.folders.toReversed(),
    ...others,
    ...user,
    ...plugin,
    { ...results, writable: false },
  ];
  const rootsAt = (now: string): Root[] => [
    ...roots.map((root) => (root.real.startsWith(home) ? { ...root, real: now + root.real.slice(home.length) } : root)),
    ...cell.temp,
  ];
  return { spec: { agent, places, trimmed, transcriptId, transcript, spawn }, cell, rootsAt };
}
