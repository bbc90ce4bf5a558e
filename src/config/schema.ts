// Every key of the config, with its default. The compiler keeps these in step with the types in define.ts.

import { z } from "zod";
import { CLI_NAMES, MAX_SERVER_NAME } from "./builtins.ts";
import type {
  AgentConfig,
  ApprovalConfig,
  BuiltinName,
  Config,
  GateInput,
  McpConfig,
  Rule,
  SubagentConfig,
  ToolCall,
  ToolConfig,
} from "./define.ts";
import {
  callback,
  duration,
  either,
  expected,
  filledText,
  httpUrl,
  type Keys,
  list,
  named,
  oneOf,
  section,
  text,
} from "./fields.ts";
import { providerKeys } from "./providers.ts";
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

const builtin = either(approval, builtinWord);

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
  run: callback<(input: unknown, call: ToolCall) => unknown>("(input, call) => result").optional(),
  url: httpUrl("the URL that takes its calls").optional(),
  secret: text("a secret")
    .regex(
      /^whsec_[A-Za-z0-9+/]{32,}={0,2}$/,
      "is not a signing secret. Make one with: echo whsec_$(openssl rand -base64 32)",
    )
    .optional(),
} satisfies Keys<ToolConfig>)
  .refine(({ run, url }) => Boolean(run) !== Boolean(url), "needs either run or url. Give one of them.")
  .transform(({ timeout, ...rest }) => ({ ...rest, timeoutMs: timeout }));

const strings = z.record(z.string(), text("a string"), { error: expected("an object of strings") }).default({});
const policies = z.record(z.string(), builtin);

const mcpServer = section('an MCP server, such as { url: "https://crm.example/mcp" }', {
  url: httpUrl("the server's URL").optional(),
  headers: strings,
  command: filledText("a program").optional(),
  args: list("a list of arguments", text("an argument")),
  env: strings,
  tools: either(
    policies.transform((each) => new Map(Object.entries(each))),
    builtinWord,
  ).prefault("allow"),
  timeout: duration("1ms", "24h").prefault("60s"),
} satisfies Keys<McpConfig>).refine(
  ({ url, command }) => Boolean(url) !== Boolean(command),
  "needs either url or command. Give one of them.",
);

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
  skills: list("a list of folders", filledText("the path of a skill's folder")),
  mcp: named("an object of MCP servers by name", MAX_SERVER_NAME, mcpServer).default({}),
  output: input.optional(),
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
  tenantAgents: section("an object with lists named models, builtins or network", {
    models: list("a list of models", filledText("the id of a model")).unwrap().optional(),
    builtins: list("a list of built-ins", oneOf(Object.keys(CLI_NAMES) as BuiltinName[]))
      .unwrap()
      .optional(),
    network: hosts.unwrap().default(["*"]),
  }).prefault({}),
  retention: duration("1s", "36500d").optional(),
  sandbox: oneOf(["auto", "bubblewrap", "none"]).default("auto"),
  caps,
  ...providerKeys,
} satisfies Keys<Config>);

export type CheckedTool = z.output<typeof tool>;
export type CheckedAgent = z.output<typeof agent>;
export type CheckedApproval = z.output<typeof approval>;
export type ParsedConfig = z.output<typeof configSchema>;
