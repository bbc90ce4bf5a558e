/** A number and a unit, in any letter case: "500ms", "60s", "5m", "72h", "7d". */
export type Duration = string;

/** What running a call again would do: nothing ("none"), nothing more ("idempotent"), or harm ("once"). */
export type Effect = "none" | "idempotent" | "once";

/** A JSON Schema, draft 7 or 2020-12, that describes an object. */
export type JsonSchema = { readonly [keyword: string]: unknown };

/** Who a tool is running for. None of it comes from the model. */
export interface ToolCall {
  /** Unique to this call: use it as an idempotency key. */
  id: string;
  tenant: { id: string; vars: Record<string, string> };
  user: { id: string; roles: string[] };
  /** `metadata` comes from the caller: never authorize on it. */
  session: { id: string; metadata: Record<string, string> };
  /** Aborted when the turn is interrupted or the tool's time is up. */
  signal: AbortSignal;
}

/** Structural, because the user's zod may be another copy or version than ours. */
interface ZodSchema<Output = object> {
  readonly "~standard": { readonly types?: { readonly output: Output } | undefined };
}

type InputSchema = ZodSchema | (JsonSchema & { readonly "~standard"?: never });
type InputOf<Schema> = Schema extends ZodSchema<infer Output> ? Output : Record<string, unknown>;

export interface ToolConfig<Input = Record<string, unknown>, Schema = InputSchema> {
  /** Tells the model what the tool does and when to use it. */
  description: string;
  /** A zod object schema, or a plain JSON Schema. */
  input: Schema;
  /** Default: "once". */
  effect?: Effect;
  /** Default: "60s". */
  timeout?: Duration;
  /** A string reaches the model as text, any other value as JSON, and a throw as an error. */
  run(input: Input, call: ToolCall): unknown;
}

export interface AgentConfig {
  model: string;
  description?: string;
  /** The system prompt. */
  system?: string;
  /** Each key is a tool's name. */
  tools?: Record<string, ToolConfig<object>>;
  /** How long an idle session keeps its process. Default: "60s". */
  sleepAfter?: Duration;
}

export interface Config {
  /** Each key is an agent's id, in every tenant. */
  agents: Record<string, AgentConfig>;
}

/** Gives a config its types. It is checked when the server starts. */
export function defineConfig(config: Config): Config {
  return config;
}

/** Infers the type of `run`'s input from the tool's schema. */
export function defineTool<Schema extends InputSchema>(
  tool: ToolConfig<InputOf<Schema>, Schema>,
): ToolConfig<InputOf<Schema>, Schema> {
  return tool;
}
