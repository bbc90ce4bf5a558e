// Every key of the config, with its default. The compiler keeps these in step with the types in define.ts.
import { z } from "zod";
import type { AgentConfig, Config, ToolCall, ToolConfig } from "./define.ts";
import { duration, expected, filledText, named, oneOf, section, text } from "./fields.ts";
import { compileInput } from "./tool-input.ts";

type Keys<Written> = Record<keyof Written, z.ZodType>;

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

const tool = section("a tool, made with defineTool({ ... })", {
  description: filledText("a sentence that tells the model what the tool does"),
  input,
  effect: oneOf(["none", "idempotent", "once"]).default("once"),
  timeout: duration("1ms", "24h").prefault("60s"),
  run: z.custom<(input: unknown, call: ToolCall) => unknown>((value) => typeof value === "function", {
    error: expected("a function: (input, call) => result"),
  }),
} satisfies Keys<ToolConfig>).transform(({ timeout, ...rest }) => ({ ...rest, timeoutMs: timeout }));

const agent = section('an agent, such as { model: "claude-sonnet-5-6" }', {
  model: filledText('the id of a model, such as "claude-sonnet-5-6"'),
  description: text("a string").optional(),
  system: text("the system prompt as a string").optional(),
  tools: named("an object of tools by name, such as { refund }", MAX_TOOL_NAME, tool).default({}),
  // Node's timers reach 24.8 days.
  sleepAfter: duration("0s", "24d").prefault("60s"),
} satisfies Keys<AgentConfig>).transform(({ sleepAfter, ...rest }) => ({ ...rest, sleepAfterMs: sleepAfter }));

export const configSchema = section("an object, made with defineConfig({ agents: { ... } })", {
  agents: named('an object of agents by id, such as { support: { model: "claude-sonnet-5-6" } }', MAX_AGENT_ID, agent),
} satisfies Keys<Config>);

export type CheckedTool = z.output<typeof tool>;
export type CheckedAgent = z.output<typeof agent>;
