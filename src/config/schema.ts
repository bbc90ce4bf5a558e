// Every key of the config, with its default. The compiler keeps these in step with the types in define.ts.

import { z } from "zod";
import { CLI_NAMES } from "./builtins.ts";
import type {
  AgentConfig,
  ApprovalConfig,
  BuiltinName,
  Config,
  GateInput,
  Rule,
  SubagentConfig,
  ToolCall,
  ToolConfig,
} from "./define.ts";
import { callback, duration, expected, filledText, type Keys, list, named, oneOf, section, text } from "./fields.ts";
import { auth, caps, hosts, origins, prices } from "./settings.ts";
import { compileInput } from "./tool-input.ts";

/** The model's tool names hold 64 characters, and "mcp__app__" takes ten. */
const MAX_TOOL_NAME = 54;
const MAX_AGENT_ID = 64;

const input = z
  .custom<object>((value) => typeof value === "object" && value !== null, {
    error: expected("a zod object schema or a JSON Schema; z.object({}) if the tool takes no input"),
  })
  .transform((schema, context) => {
    try {
      return compileInput(schema);
    } catch (error) {
      context.addIssue((error as Error).message);
      return z.NEVER;
    }
  });

const approval = section('an approval, such as { by: "manager" }, or {} to always ask', {
  when: callback<(call: GateInput) => boolean | Promise<boolean>>("({ input, tenant, user }) => boolean").optional(),
  by: filledText("the name of a role").optional(),
  editable: list("a list of the input's fields", text("the name of a field")),
  expires: duration("1ms", "365d").optional(),
} satisfies Keys<ApprovalConfig>).transform(({ expires, ...rest }) => ({ ...rest, expiresMs: expires }));

const builtinWord = oneOf(["allow", "ask"]).transform((word) => (word === "ask" ? approval.parse({}) : word));

/** Not a union, whose message could not say which of its forms was meant. */
const builtin = z.unknown().transform((value, context) => {
  const result = (typeof value === "object" ? approval : builtinWord).safeParse(value);
  for (const { message, path } of result.error?.issues ?? []) context.addIssue({ code: "custom", message, path });
  return result.data ?? z.NEVER;
});

const builtins = section(
  'an object such as { read: "allow", write: "ask" }',
  Object.fromEntries(Object.keys(CLI_NAMES).map((name) => [name, builtin.optional()])),
).transform(
  (policies) =>
    Object.fromEntries(Object.entries(policies).filter(([, policy]) => policy)) as Partial<
      Record<BuiltinName, z.output<typeof builtin>>
    >,
);

const permissionRules = list('a list of rules, such as ["Bash(npm test *)"]', filledText("a rule"));

const subagent = section('a subagent, such as { description: "…", system: "…", tools: ["read"] }', {
  description: filledText("a sentence that tells the agent when to use it"),
  system: filledText("its system prompt"),
  tools: list("a list of its agent's tools and built-ins", text("the name of a tool")),
  model: filledText("the id of a model").optional(),
} satisfies Keys<SubagentConfig>);

const tool = section("a tool, made with defineTool({ ... })", {
  description: filledText("a sentence that tells the model what the tool does"),
  input,
  effect: oneOf(["none", "idempotent", "once"]).default("once"),
  timeout: duration("1ms", "24h").prefault("60s"),
  approval: approval.optional(),
  run: callback<(input: unknown, call: ToolCall) => unknown>("(input, call) => result"),
} satisfies Keys<ToolConfig>).transform(({ timeout, ...rest }) => ({ ...rest, timeoutMs: timeout }));

const agent = section('an agent, such as { model: "claude-sonnet-5-6" }', {
  model: filledText('the id of a model, such as "claude-sonnet-5-6"'),
  description: text("a string").optional(),
  system: text("the system prompt as a string").optional(),
  tools: named("an object of tools by name, such as { refund }", MAX_TOOL_NAME, tool).default({}),
  builtins: builtins.prefault({}),
  permissions: section("an object with lists named allow, ask or deny", {
    allow: permissionRules,
    ask: permissionRules,
    deny: permissionRules,
  }).prefault({}),
  subagents: named("an object of subagents by name", MAX_AGENT_ID, subagent).default({}),
  network: hosts,
  memory: oneOf(["user", "tenant"]).optional(),
  lifecycle: oneOf(["ephemeral", "long-running", "hybrid", "multi-agent"]).default("hybrid"),
  caps,
  // Node's timers reach 24.8 days.
  sleepAfter: duration("0s", "24d").prefault("60s"),
} satisfies Keys<AgentConfig>).transform(({ sleepAfter, ...rest }) => ({ ...rest, sleepAfterMs: sleepAfter }));

export const configSchema = section("an object, made with defineConfig({ agents: { ... } })", {
  agents: named('an object of agents by id, such as { support: { model: "claude-sonnet-5-6" } }', MAX_AGENT_ID, agent),
  rules: list("a list of functions", callback<Rule>("({ server, tool, input }) => undefined | { deny } | { ask }")),
  auth: auth.optional(),
  cors: origins,
  prices,
  privateHosts: hosts,
  retention: duration("1s", "36500d").optional(),
  sandbox: oneOf(["auto", "bubblewrap", "none"]).default("auto"),
  caps,
} satisfies Keys<Config>);

export type CheckedTool = z.output<typeof tool>;
export type CheckedAgent = z.output<typeof agent>;
export type CheckedApproval = z.output<typeof approval>;
export type ParsedConfig = z.output<typeof configSchema>;
