import type { LoggedEvent } from "../../testing/event-log.ts";
import type { Recording } from "./recording.ts";

/** What the session had around it, and the test does not. */
export function surroundings({ session, events, vars, audit }: Recording): string[] {
  const has = (test: (event: LoggedEvent) => unknown): boolean => events.some(test);
  const decidedBy = (rule: RegExp): string =>
    [...new Set(audit?.filter((record) => rule.test(record.rule ?? "")).map(({ tool }) => tool))].join(", ");
  const [overdrawn, granted] = [decidedBy(/\.allowances\[/), decidedBy(/^grant/)];
  const settings = Object.entries({
    budget: session.budget,
    team: session.team,
    "files or memory stores": session.resources.length,
    vaults: session.vault_ids.length,
    environment: session.environment_id !== "default",
  }).flatMap(([name, value]) => (value ? [name] : []));

  return [
    "The test's server starts empty: it has no other sessions, totals of allowances, grants, credentials, memory or limits.",
    !vars &&
      "The tenant's variables could not be read, so it has none. Set TENANTRY_OPERATOR_KEY, or add them as `vars`.",
    !audit &&
      "The audit log could not be read, so an escalation does not show. Use an admin's key, or set TENANTRY_OPERATOR_KEY.",
    overdrawn &&
      `A call of ${overdrawn} went over an allowance. If other sessions had used part of it, the test fails until it makes their calls too.`,
    granted && `A grant allowed a call of ${granted}. If it was made in another session, that call waits in the test.`,
    settings.length > 0 && `The test's session is without this one's ${settings.join(", ")}.`,
    has(({ type }) => type === "system.message") &&
      "System messages are left out. They would change nothing that a script says.",
    has(({ type }) => type === "agent.thread_context_compacted") &&
      "The conversation was compacted, and is not in the test.",
    has((event) => event.type === "session.updated" && "agent" in event) &&
      "The agent's definition changed during the session. The test runs all of it on one config.",
    has((event) => event.type === "session.updated" && "metadata" in event) &&
      "The session's metadata changed. The test has the latest from the start.",
    has((event) => "client_id" in event) &&
      has(({ type }) => type === "agent.custom_tool_use") &&
      "The session came from a front end. The tools that it brought along are not in the test, only the config's.",
    has((event) => "stop_reason" in event && event.stop_reason.type === "budget_reached") &&
      "A turn waited for a budget. In the test it goes straight on.",
    has(({ type }) => type === "session.status_rescheduled") &&
      "A turn was put off or lost its process. In the test it goes straight on.",
    ...events.map(
      (event) =>
        event.type === "session.error" &&
        (event.error.retry_status.type === "retrying"
          ? `A fault that the session got over does not happen: ${event.error.message}`
          : `The test's model refuses the request where the session had this fault: ${event.error.message}`),
    ),
  ].filter((line) => typeof line === "string" && line !== "") as string[];
}
