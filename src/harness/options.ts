import type { Options } from "@anthropic-ai/claude-agent-sdk";
import type { Agent } from "../agents/agent.ts";
import { SANDBOX_PATH } from "../sandbox/sandbox.ts";
import { MAX_DESCRIPTION_CHARS } from "../tools/tool.ts";
import { outputSchema } from "./output-schema.ts";
import { PLUGIN } from "./plugin.ts";
import { agentOptions, permissionRules } from "./subagents.ts";
import { TRIMMING_VARIABLES } from "./trim/request.ts";

/** Pins the name of the folder, under the config directory, that holds the transcript. It would follow the cwd. */
export const PROJECT = "session";
const MODEL_RETRIES = 6;
/** Longer than any tool's own time limit, which is the one that counts. */
const TOOL_TIMEOUT_MS = 25 * 60 * 60_000;

/** Where one process lives, as it sees things. All but the workspace is new for each process. */
export interface Places {
  workspace: string;
  /** What the model is to be told of its other folders. */
  notes: string[];
  /** Its provisions' variables, and their folders of programs. */
  variables: Record<string, string>;
  programs: string[];
  config: string;
  /** The folder of its skills, if it has any. */
  plugin: string | undefined;
  home: string;
  tmp: string;
  cliTmp: string;
  modelSocket: string;
  /** The URL of its network proxy, if it has a network. */
  proxy: string | undefined;
}

/** What keeps one session's process apart from the host and from every other. test/isolation.test.ts pins each part. */
export function isolatedOptions(agent: Agent, places: Places, trimmed: boolean): Options {
  return {
    model: agent.model,
    // Without `snapshot: false`, a resumed session keeps the system prompt that it began with.
    systemPrompt: {
      type: "custom",
      prompt: [agent.system ?? "", ...places.notes].join("\n\n").trim(),
      snapshot: false,
    },
    cwd: places.workspace,
    env: { ...environment(agent, places), ...(trimmed && TRIMMING_VARIABLES) },
    ...agentOptions(agent, places.notes),
    // Naming them also hides the CLI's own.
    skills: agent.skills.map(({ name }) => `${PLUGIN}:${name}`),
    plugins: places.plugin ? [{ type: "local", path: places.plugin, skipMcpDiscovery: true }] : [],
    effort: agent.effort,
    outputFormat: agent.output && { type: "json_schema", schema: outputSchema(agent.output) },
    permissionMode: "default",
    settingSources: [],
    strictMcpConfig: true,
    // Otherwise "/clear" runs a command, and "@path" reads a file behind the gate's back.
    verbatimPrompts: true,
    settings: {
      // Allow rules are matched by the gate, since the CLI would also let through whatever it deems read-only.
      permissions: permissionRules(agent),
      // A shell can reach the CLI's socket for messages from other sessions (see test/system/sandbox.test.ts).
      crossSessionInbound: "refuse",
      // It would ask Anthropic about each host first.
      skipWebFetchPreflight: true,
      disableAllHooks: true,
      disableSkillShellExecution: true,
      includeGitInstructions: false,
      attribution: { commit: "", pr: "" },
    },
    settingsDelivery: "initialize",
  };
}

function environment({ model }: Agent, places: Places): Record<string, string> {
  return {
    ...places.variables,
    PATH: [...places.programs, SANDBOX_PATH].join(":"),
    LANG: "C.UTF-8",
    HOME: places.home,
    TMPDIR: places.tmp,
    CLAUDE_CODE_TMPDIR: places.cliTmp,
    CLAUDE_CONFIG_DIR: places.config,
    CLAUDE_CODE_PROJECT_DIR_NAME: PROJECT,
    ...(places.proxy && proxyVariables(places.proxy)),

    ANTHROPIC_UNIX_SOCKET: places.modelSocket,
    ANTHROPIC_BASE_URL: "http://localhost",
    ANTHROPIC_API_KEY: "added-by-the-proxy",
    ANTHROPIC_DEFAULT_HAIKU_MODEL: model,
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1",
    CLAUDE_CODE_MAX_RETRIES: String(MODEL_RETRIES),
    // The model proxy is silent until a response is whole, and has its own limit on the provider's silence.
    API_TIMEOUT_MS: String(TOOL_TIMEOUT_MS),
    API_FORCE_IDLE_TIMEOUT: "0",
    // After a refusal the CLI would move to another model, which the agent may not use.
    CLAUDE_CODE_DISABLE_REFUSAL_FALLBACK: "1",

    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
    CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
    CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS: "1",
    CLAUDE_CODE_FORK_SUBAGENT: "0",
    ENABLE_TOOL_SEARCH: "false",
    MCP_TOOL_TIMEOUT: String(TOOL_TIMEOUT_MS),
    MAX_MCP_OUTPUT_TOKENS: "1000000",
    // With room for what the CLI adds, and for characters that it counts as two.
    CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH: String(4 * MAX_DESCRIPTION_CHARS),
  };
}

/** Programs disagree on the letter case. */
function proxyVariables(url: string): Record<string, string> {
  const variables = Object.entries({ http_proxy: url, https_proxy: url, no_proxy: "localhost" });
  return Object.fromEntries(
    variables.flatMap(([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ]),
  );
}
