// What `dev` prints while it runs. Much of it is the model's text or a user's, so all of it goes through `safe`.
import type { DestinationStream } from "pino";
import type { Audit, AuditEntry } from "../../audit/audit.ts";
import { print, tell } from "../terminal.ts";

const MAX_CHARS = 200;

export const clock = (): string => new Date().toTimeString().slice(0, 8);

/** On one line, so that it cannot pass for a line of the server's. */
function brief(value: unknown): string {
  const text = (typeof value === "string" ? value : (JSON.stringify(value) ?? "")).replace(/\s+/g, " ");
  return text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS).toWellFormed()}…` : text;
}

/** Undefined for an entry that is not about a call. */
export function callLine({
  action,
  tenant,
  actor,
  session_id,
  tool,
  input,
  details = {},
}: AuditEntry): string | undefined {
  const { verdict, rule, reason, needs, outcome, result } = details;
  const why = [rule !== "default" && rule, needs && `needs ${brief(needs)}`, reason]
    .filter(Boolean)
    .map(brief)
    .join("; ");
  const judged = `${verdict}${why && ` (${why})`}`;
  const said = new Map([
    ["call.judged", `${brief(input)} -> ${judged}`],
    ["rule.observed", `-> observed only: ${judged}`],
    ["approval.decided", `-> ${result === "allow" ? "allowed" : "denied"} by ${brief(actor)}`],
    ["approval.expired", "-> approval expired"],
    ["call.finished", `-> ${outcome}`],
  ]).get(action);
  return said && `${session_id} ${tenant}/${brief(actor)} ${brief(tool)} ${said}`;
}

/** Every call passes the audit log, so this misses none. */
export function printingCalls(audit: Audit): Audit {
  return async (tx, entry) => {
    await audit(tx, entry);
    const line = callLine(entry);
    // The transaction does not wait for a terminal.
    if (line) setImmediate(print, `${clock()} ${line}`);
  };
}

/** A line of the log for people: its message, its fields, and then its error's stack. */
export function logLine(json: string): string {
  const { level, time: _time, pid: _pid, hostname: _host, msg = "", err, ...fields } = JSON.parse(json);
  const named = Object.entries(fields).map(([name, value]) => `${name}=${brief(value)}`);
  const head = [level >= 50 ? "error:" : level >= 40 ? "warning:" : "", msg, err?.place && `at ${err.place}`, ...named];
  const stack: string = err?.stack || err?.message || "";
  return [head.filter(Boolean).join(" "), ...(stack ? stack.split("\n") : [])].join("\n    ");
}

export const readableLog: DestinationStream = { write: (json) => tell(`${clock()} ${logLine(json)}`) };
