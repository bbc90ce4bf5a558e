import type { Agent } from "../agents/agent.ts";
import { lackingRegistry } from "../agents/registries.ts";
import type { CheckedConfig } from "../config/check.ts";
import { packagesProblem } from "./host-packages.ts";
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
export function objectionsTo(agents: Iterable<Agent>, config: CheckedConfig, sandbox: Sandbox): string[] {
  if (config.sandbox === "bubblewrap" && sandbox.problem)
    return [`The config asks for sandbox: "bubblewrap". ${sandbox.problem}`];
  return [...agents].flatMap(
    (agent) => objectionTo(agent, sandbox) ?? objectionToPackages(agent, config, sandbox) ?? [],
  );
}

function objectionToPackages(
  { id, packages, builtins, roster }: Agent,
  { registries }: CheckedConfig,
  sandbox: Sandbox,
): string | undefined {
  if (!packages) return undefined;
  if (!builtins.bash && !roster)
    return `The agent "${id}" has packages, and no shell to use them in. Add builtins: { bash: "ask" }.`;
  if (packages.allowPackageManagers && !registries?.pip && !registries?.npm)
    return `The agent "${id}" has allowPackageManagers, and the config has no registries. Name one with registries.pip or registries.npm.`;
  const problem = lackingRegistry(packages, registries) ?? packagesProblem(sandbox);
  return problem && `The agent "${id}" has packages. ${problem}`;
}
