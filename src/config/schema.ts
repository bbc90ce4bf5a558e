// Every key of the config, with its default. The compiler keeps these in step with the types in define.ts.

import { z } from "zod";
import { type Allowance, nameAllowances } from "./allowance-names.ts";
import { auth } from "./auth.ts";
import { CLI_NAMES, isServerName, MAX_SERVER_NAME, SERVER_NAME_RULE } from "./builtins.ts";
import type {
  AgentConfig,
  BuiltinName,
  Condition,
  Config,
  Customer,
  McpConfig,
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
  orFunction,
  section,
  text,
} from "./fields.ts";
import { MAX_MEMBERS } from "./member-checks.ts";
import { memoryStores } from "./memory-stores.ts";
import { notify } from "./notify.ts";
import { packages, registries } from "./packages.ts";
import { allowances, approvals, policyWord, rules } from "./policy.ts";
import { providerKeys } from "./providers.ts";
import { secrets } from "./secrets.ts";
import { services } from "./services.ts";
import { caps, hosts, origins, prices, publicUrl } from "./settings.ts";
import { compileInput } from "./tool-input.ts";
import { web } from "./web.ts";

/** The model's tool names hold 64 characters, and "mcp__app__" takes ten. */
const MAX_TOOL_NAME = 54;
const MAX_AGENT_ID = 64;

const available = callback<Condition>("({ tenant, user }) => boolean").optional();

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

const builtin = either(approvals, policyWord);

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
  available,
  credentials: list("a list of URLs", httpUrl("the URL of a service")).unwrap().optional(),
  approval: approvals.optional(),
  allowances,
  run: callback<(input: unknown, call: ToolCall) => unknown>("(input, call) => result").optional(),
  url: httpUrl("the URL that takes its calls").optional(),
  secret: text("a secret")
    .regex(
      /^whsec_[A-Za-z0-9+/]{32,}={0,2}$/,
      "is not a signing secret. Make one with: echo whsec_$(openssl rand -base64 32)",
    )
    .optional(),
  client: z.literal(true, { error: expected("true, or nothing") }).optional(),
} satisfies Keys<ToolConfig>)
  .refine(
    ({ run, url, client }) => client || Boolean(run) !== Boolean(url),
    "needs either run or url. Give one of them.",
  )
  .refine(
    ({ run, url, allowances: totals, credentials, client }) => !client || !(run || url || totals || credentials),
    "is run by the client, so it cannot have run, url, allowances or credentials. Take them out, or take out client.",
  )
  .transform(({ timeout, ...rest }) => ({ ...rest, timeoutMs: timeout }));

const tools = named("an object of tools by name, such as { refund }", MAX_TOOL_NAME, tool)
  .default({})
  .transform((written) =>
    Object.fromEntries(
      Object.entries(written).map(([name, { allowances: own = [], ...rest }]): [string, CheckedTool] => [
        name,
        { ...rest, allowances: nameAllowances(name, own) },
      ]),
    ),
  );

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
    policyWord,
  ).prefault("allow"),
  timeout: duration("1ms", "24h").prefault("60s"),
} satisfies Keys<McpConfig>).refine(
  ({ url, command }) => Boolean(url) !== Boolean(command),
  "needs either url or command. Give one of them.",
);

/** The parts of an agent that a function may give. What it gives is checked as a value in its place would be. */
export const COMPUTABLE = {
  model: filledText('the id of a model, such as "claude-sonnet-5-6"'),
  system: text("the system prompt as a string"),
  skills: list("a list of folders", filledText("the path of a skill's folder")).unwrap(),
  mcp: named("an object of MCP servers by name", MAX_SERVER_NAME, mcpServer).superRefine((servers, context) => {
    for (const name of Object.keys(servers).filter((each) => !isServerName(each)))
      context.addIssue({ code: "custom", path: [name], message: `is not a usable name. ${SERVER_NAME_RULE}` });
  }),
  network: hosts.unwrap(),
};

export type AgentFunction = (customer: Customer) => unknown;
export type AgentFunctions = Partial<Record<keyof typeof COMPUTABLE, AgentFunction>>;

const computable = <Value>(given: z.ZodType<Value>): z.ZodType<AgentFunction | Value> => orFunction(given);

const writtenAgent = section('an agent, such as { model: "claude-sonnet-5-6" }', {
  model: computable(COMPUTABLE.model),
  description: text("a string").optional(),
  available,
  system: computable(COMPUTABLE.system).optional(),
  tools,
  builtins: builtins.prefault({}),
  permissions: section("an object with lists named allow, ask or deny", {
    allow: permissionRules,
    ask: permissionRules,
    deny: permissionRules,
  }).prefault({}),
  subagents: named("an object of subagents by name", MAX_AGENT_ID, subagent).default({}),
  members: list('a list of agents\' ids, such as ["billing"]', text("an agent's id")).refine(
    ({ length }) => length <= MAX_MEMBERS,
    `has over ${MAX_MEMBERS} agents. Take some out.`,
  ),
  web: web.prefault({}),
  skills: computable(COMPUTABLE.skills).default([]),
  mcp: computable(COMPUTABLE.mcp).default({}),
  output: input.optional(),
  network: computable(COMPUTABLE.network).default([]),
  memory: oneOf(["user", "tenant"]).optional(),
  memoryStores: memoryStores.optional(),
  packages: packages.optional(),
  secrets: secrets.optional(),
  lifecycle: oneOf(["ephemeral", "long-running", "hybrid", "multi-agent"]).default("hybrid"),
  caps,
  // Node's timers reach 24.8 days.
  sleepAfter: duration("0s", "24d").prefault("60s"),
  handoff: section('an object such as { to: "support" }', { to: filledText("the name of a role") }).optional(),
  frontEndTools: z.boolean({ error: expected("true or false") }).default(true),
} satisfies Keys<AgentConfig>);

/** A part that a function gives is blank here, and the function is in `functions`. */
const agent = writtenAgent.transform(({ sleepAfter, ...written }) => {
  const functions: AgentFunctions = {};
  const fixed = <Value>(part: keyof AgentFunctions, value: Value | AgentFunction, blank: NoInfer<Value>): Value => {
    if (typeof value !== "function") return value;
    functions[part] = value as AgentFunction;
    return blank;
  };
  return {
    ...written,
    model: fixed("model", written.model, ""),
    system: fixed("system", written.system, undefined),
    skills: fixed("skills", written.skills, []),
    mcp: fixed("mcp", written.mcp, {}),
    network: fixed("network", written.network, []),
    functions,
    sleepAfterMs: sleepAfter,
  };
});

export const configSchema = section("an object, made with defineConfig({ agents: { ... } })", {
  agents: named('an object of agents by id, such as { support: { model: "claude-sonnet-5-6" } }', MAX_AGENT_ID, agent),
  rules,
  services,
  auth: auth.optional(),
  notify,
  publicUrl: publicUrl.optional(),
  cors: origins,
  prices,
  registries: registries.optional(),
  privateHosts: hosts,
  tenantAgents: section("an object with models, builtins, network or tools", {
    models: list("a list of models", filledText("the id of a model")).unwrap().optional(),
    builtins: list("a list of built-ins", oneOf(Object.keys(CLI_NAMES) as BuiltinName[]))
      .unwrap()
      .optional(),
    network: hosts.unwrap().default(["*"]),
    tools,
  }).prefault({}),
  retention: duration("1s", "36500d").optional(),
  recordRequests: z.boolean({ error: expected("true or false") }).default(false),
  sandbox: oneOf(["auto", "bubblewrap", "none"]).default("auto"),
  caps,
  ...providerKeys,
} satisfies Keys<Config>);

export type CheckedTool = Omit<z.output<typeof tool>, "allowances"> & { allowances?: Allowance[] | undefined };
export type CheckedAgent = z.output<typeof agent>;
export type ParsedConfig = z.output<typeof configSchema>;
