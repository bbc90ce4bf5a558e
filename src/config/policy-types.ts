// What a config can say about which calls may run.
import type { Customer, Duration } from "./define.ts";

/** A call as the gate sees it. */
export interface GateInput<Input = Record<string, unknown>> extends Customer {
  /** "app" for a config tool, "builtin", "client", "team", or an MCP server's name. */
  server: string;
  tool: string;
  input: Input;
  /** The agent's id. */
  agent: string;
}

/** A call as rules, approvals and allowances see it. */
export interface RuleInput<Input = Record<string, unknown>> extends GateInput<Input> {
  /** The `call.id` that the tool will get. */
  id: string;
  /** `metadata` comes from the caller: never authorize on it. */
  session: { id: string; metadata: Record<string, string> };
  /** When it is judged. Use it in place of the clock, so that a replay gives the same verdict. */
  at: Date;
  /** Calls that have ended, newest first. */
  history(filter?: HistoryFilter): Promise<PastCall[]>;
}

/** How a call ended. Only "succeeded", "failed" and "unknown" calls were ever started. */
export type Outcome = "succeeded" | "failed" | "unknown" | "denied" | "cancelled";

export interface HistoryFilter {
  /** Whose calls. Default: "session", with its forks. */
  per?: "session" | "user" | "tenant";
  tool?: string;
  server?: string;
  outcome?: Outcome;
  /** Default: for ever. */
  within?: Duration;
  /** Default: 100. At most 1,000. */
  limit?: number;
}

export interface PastCall {
  id: string;
  session: string;
  user: string;
  server: string;
  tool: string;
  /** As it ran, with any edit, and without its schema's defaults. */
  input: Record<string, unknown>;
  outcome: Outcome;
  /** When it ended. */
  at: Date;
}

/** A role, or several of which any will do. */
type Roles = string | readonly string[];

/** Who must approve a call, and on what terms. */
export interface ApprovalTerms<Field = string> {
  /** Who decides, and never the requester. Default: the session's user or an admin. */
  by?: Roles;
  /** How many different users must allow it. Default: 1. */
  people?: number;
  /** The input's fields that the approver may change. */
  editable?: readonly Field[];
  /** After this long it is denied. Default: never. */
  expires?: Duration;
  /** After this long, `to` may decide too. */
  escalate?: { after: Duration; to: Roles };
  /** With "background", the conversation goes on while it waits. Default: "turn", which holds up the turn. */
  wait?: "turn" | "background";
}

export interface ApprovalConfig<Input = Record<string, unknown>, Field = string> extends ApprovalTerms<Field> {
  /** Default: always. */
  when?(call: RuleInput<Input>): boolean | Promise<boolean>;
}

/** Declared as a method, so that a tool with its own input still fits a list of any tools. */
type FromCall<Input, Value> = { of(call: RuleInput<Input>): Value | Promise<Value> }["of"];

export interface AllowanceConfig<Input = Record<string, unknown>, Field = string> {
  /** Allowances with one name share one total, across tools. */
  name?: string;
  /** The input's field to add up, or a function that gives the amount. Default: it counts calls. */
  sum?: Field | FromCall<Input, number>;
  /** Who has a total of their own. A function gives a key within the tenant. */
  per: "session" | "user" | "tenant" | FromCall<Input, string | number>;
  /** A sliding window. Default: for ever. */
  within?: Duration;
  max: number | ((customer: Customer) => number | Promise<number>);
  /** What becomes of a call that would pass `max`. Default: "deny". */
  over?: "deny" | ApprovalTerms<Field>;
}

type Ask = ({ ask: Roles } & Omit<ApprovalTerms, "by">) | { ask: ApprovalTerms & { by: Roles } };

// biome-ignore lint/suspicious/noConfusingVoidType: a rule with no return statement is the commonest way to pass a call.
type RuleAnswer = void | undefined | { deny: string } | Ask;

/** Runs on every call of every agent. Return nothing to pass it, `{ deny: reason }`, or `{ ask: role }`. */
export type Rule = (call: RuleInput) => RuleAnswer | Promise<RuleAnswer>;

export interface RuleConfig {
  /** What the audit log and approvals call it. Default: its place, such as `rules[0]`. */
  name?: string;
  /** With "observe" it decides nothing, and the audit log records what it would have done. Default: "enforce". */
  mode?: "enforce" | "observe";
  check: Rule;
}
