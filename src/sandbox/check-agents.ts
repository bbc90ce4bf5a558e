import type { Agent } from "../agents/agent.ts";
import type { Config } from "../config/define.ts";
import type { Sandbox } from "./sandbox.ts";

/** Why this host must not run an agent, with the remedy. */
export function objectionTo(agent: Agent, sandbox: Sandbox): string | undefined {
  if (agent.builtins.bash && sandbox.problem) {
    return `The agent "${agent.id}" has bash, which needs a sandbox. ${sandbox.problem} Or accept a shell that can read all that the server can, with sandbox: "none".`;
  }
  if (agent.network.length > 0 && sandbox.networkProblem)
    return `The agent "${agent.id}" has a network. ${sandbox.networkProblem}`;
  return undefined;
}

/** Why this host must not serve a config. */
export function objectionsTo(agents: Iterable<Agent>, wanted: Config["sandbox"], sandbox: Sandbox): string[] {
  if (wanted === "bubblewrap" && sandbox.problem)
    return [`The config asks for sandbox: "bubblewrap". ${sandbox.problem}`];
  return [...agents].flatMap((agent) => objectionTo(agent, sandbox) ?? []);
}
