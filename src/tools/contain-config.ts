import type { Allowance } from "../config/allowance-names.ts";
import type { CheckedAgent, CheckedConfig, CheckedTool } from "../config/check.ts";
import type { CheckedChannel } from "../config/notify.ts";
import { type CheckedApproval, type Policy, placeOf } from "../config/policy.ts";
import type { ToolInput } from "../config/tool-input.ts";
import { catchingStrays } from "./stray-errors.ts";

/** `source` is the function's place in the config, such as `agents.support.tools.refund.run`. */
export type ReportStray = (source: string, error: Error) => void;

/** The same config, but an error that one of its functions leaves uncaught is reported, and ends no process. */
export function containConfig(config: CheckedConfig, report: ReportStray): CheckedConfig {
  const at = (source: string): Place => ({ source, report });
  return {
    ...config,
    rules: config.rules.map((rule, index) => ({ ...rule, check: contain(at(`rules[${index}]`), rule.check) })),
    notify: config.notify.map((channel, index) => containChannel(at(`notify[${index}]`), channel)),
    agents: mapValues(config.agents, (agent, id) => containAgent(at(`agents.${id}`), agent)),
    tenantAgents: { ...config.tenantAgents, tools: containTools(at("tenantAgents"), config.tenantAgents.tools) },
  };
}

interface Place {
  source: string;
  report: ReportStray;
}

const under = (place: Place, key: string): Place => ({ ...place, source: `${place.source}.${key}` });

function containAgent(place: Place, agent: CheckedAgent): CheckedAgent {
  const policy = (key: string, given: Policy): Policy =>
    given === "allow" ? given : containApprovals(under(place, key), given);
  return {
    ...agent,
    available: agent.available && contain(under(place, "available"), agent.available),
    functions: mapValues(agent.functions, (given, part) => contain(under(place, part), given)),
    tools: containTools(place, agent.tools),
    builtins: mapValues(agent.builtins, (given, name) => policy(`builtins.${name}`, given)),
    mcp: mapValues(agent.mcp, ({ tools, ...server }, name) => ({
      ...server,
      tools:
        tools instanceof Map
          ? new Map([...tools].map(([tool, given]) => [tool, policy(`mcp.${name}.tools.${tool}`, given)]))
          : tools,
    })),
    secrets:
      agent.secrets &&
      mapValues(agent.secrets, ({ value, ...secret }, name) => ({
        ...secret,
        value: typeof value === "function" ? contain(under(place, `secrets.${name}.value`), value) : value,
      })),
    output: agent.output && containInput(under(place, "output"), agent.output),
  };
}

function containTools(place: Place, tools: CheckedAgent["tools"]): CheckedAgent["tools"] {
  return mapValues(tools, (tool, name) => containTool(under(place, `tools.${name}`), tool));
}

function containTool(place: Place, tool: CheckedTool): CheckedTool {
  return {
    ...tool,
    available: tool.available && contain(under(place, "available"), tool.available),
    input: containInput(under(place, "input"), tool.input),
    approval: tool.approval && containApprovals(under(place, "approval"), tool.approval),
    allowances: tool.allowances?.map((each, index) => containAllowance(under(place, `allowances[${index}]`), each)),
    run: tool.run && containRun(under(place, "run"), tool.run),
  };
}

function containRun(place: Place, run: NonNullable<CheckedTool["run"]>): CheckedTool["run"] {
  const contained: typeof run = (input, call) => {
    // A listener runs as part of whoever aborts, so the tool gets a signal that is aborted in its own name.
    const own = new AbortController();
    const passOn = contain(place, () => own.abort(call.signal.reason));
    if (call.signal.aborted) own.abort(call.signal.reason);
    call.signal.addEventListener("abort", () => void passOn());
    return contain(place, run)(input, { ...call, signal: own.signal });
  };
  // A tool's fingerprint, which stored approvals hold, is taken over its source.
  return Object.assign(contained, { toString: () => String(run) });
}

function containApprovals(place: Place, approvals: CheckedApproval[]): CheckedApproval[] {
  return approvals.map((approval, index) => {
    const own = { ...place, source: placeOf(place.source, approvals, index) };
    return approval.when ? { ...approval, when: contain(under(own, "when"), approval.when) } : approval;
  });
}

function containAllowance(place: Place, allowance: Allowance): Allowance {
  const { sum, per, max } = allowance;
  return {
    ...allowance,
    sum: typeof sum === "function" ? contain(under(place, "sum"), sum) : sum,
    per: typeof per === "function" ? contain(under(place, "per"), per) : per,
    max: typeof max === "function" ? contain(under(place, "max"), max) : max,
  };
}

function containChannel(place: Place, channel: CheckedChannel): CheckedChannel {
  if (channel.type === "function") return { ...channel, run: contain(place, channel.run) };
  const approver = channel.type === "slack" && channel.approver && contain(under(place, "approver"), channel.approver);
  return { ...channel, to: contain(under(place, "to"), channel.to), ...(approver && { approver }) };
}

function containInput(place: Place, input: ToolInput): ToolInput {
  return { ...input, parse: contain(place, input.parse) };
}

function contain<Args extends unknown[], Result>(
  { source, report }: Place,
  work: (...args: Args) => Result | Promise<Result>,
): (...args: Args) => Promise<Result> {
  // It is awaited inside, since a query builder starts its work only when its `then` is called.
  return (...args) =>
    catchingStrays(
      (error) => report(source, error),
      async () => await work(...args),
    );
}

function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}
