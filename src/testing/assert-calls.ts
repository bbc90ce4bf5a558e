import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { textOf } from "./conversation.ts";
import { byCall, isResult, isUse, type LoggedEvent, type Use } from "./event-log.ts";
import type { Turn } from "./turn.ts";

/** What became of one call. */
export interface CallReport {
  tool: string;
  input: Record<string, unknown>;
  /** What the gate first said of it. */
  verdict: "allow" | "ask" | "deny";
  /** Whom each of its approvals asked, such as "manager", "2 of manager or director" or "the user". */
  asked: string[];
  outcome: "waiting" | "succeeded" | "failed" | "denied" | "cancelled" | "unknown";
  result?: string;
}

/** Only the fields that are given are compared. */
export type ExpectedCall = Partial<Omit<CallReport, "result">> & { result?: string | RegExp };

/** Throws unless the turn had exactly these calls. Their order is not compared, since parallel calls have none. */
export function assertCalls(turn: Turn, expected: ExpectedCall[]): void {
  const left = reportCalls(turn.events as LoggedEvent[]);
  const take = (fits: (call: CallReport) => boolean): CallReport | undefined => {
    const at = left.findIndex(fits);
    return at < 0 ? undefined : left.splice(at, 1)[0];
  };
  const exact = expected.map((wanted) => take((call) => isDeepStrictEqual(compared(call, wanted), wanted)));
  // One that differs is shown beside a call of the same tool, so that the diff names the field.
  const paired = expected.flatMap((wanted, at) => {
    const call = exact[at] ?? take(({ tool }) => tool === wanted.tool);
    return call ? [compared(call, wanted)] : [];
  });
  assert.deepEqual([...paired, ...left], expected);
}

function compared(call: CallReport, { result, ...others }: ExpectedCall): ExpectedCall {
  const fields = Object.fromEntries(Object.keys(others).map((key) => [key, call[key as keyof CallReport]]));
  if (result === undefined) return fields;
  const text = call.result;
  const fits =
    text !== undefined && (typeof result === "string" ? masked(text) === masked(result) : text.search(result) >= 0);
  return { ...fields, result: fits ? result : text };
}

export function reportCalls(events: readonly LoggedEvent[]): CallReport[] {
  return byCall(events).map((call) => {
    const [use] = call;
    const end = call.filter(isResult).find((result) => !("goes_on_as" in result));
    return {
      tool: use.name,
      input: use.input,
      verdict: "evaluated_permission" in use ? use.evaluated_permission : "allow",
      asked: call.filter(isUse).flatMap(whomItAsks),
      outcome: end ? ("outcome" in end && end.outcome) || (end.is_error ? "failed" : "succeeded") : "waiting",
      ...(end && { result: textOf(end.content) }),
    };
  });
}

function whomItAsks(use: Use): string[] {
  if (use.type === "agent.custom_tool_use" || use.evaluated_permission !== "ask") return [];
  return [`${use.people ? `${use.people} of ` : ""}${use.roles?.join(" or ") || "the user"}`];
}

/** Where a workspace is, in the sandbox and without one. */
export const WORKSPACE = /(?<![\w./-])(?:\/[^\s"']{0,500}\/sessions\/sesn_\w+\/files)?\/workspace(?:\/|(?![\w.-]))/g;
export const SERVER_ID = /\b(?:call|sesn|sevt|sthr|file)_[0-9a-f]{32}\b/g;

/** The text without what differs at every run: ids, times of day, and the workspace's place. */
export function masked(text: string): string {
  return text
    .replace(WORKSPACE, "")
    .replace(SERVER_ID, "<id>")
    .replace(/\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi, "<id>")
    .replace(/(?<=\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d(?:\.\d+)?/g, "<time>");
}
