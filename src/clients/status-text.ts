/** The progress note of an `agent.thinking` event, on one line. Empty if the event is another, or has none. */
export function noteIn(event: { type: string; content?: unknown }): string {
  if (event.type !== "agent.thinking") return "";
  const blocks = (event.content ?? []) as { text: string }[];
  return blocks
    .map(({ text }) => text)
    .join(" ")
    .replace(/\s+/g, " ")
    .trim();
}

interface Idle {
  stop_reason: { type: string };
  stop_details?: { category?: string | null; explanation?: string | null } | null;
}

/** What to tell a person of a turn that the model declined. */
export function refusalIn({ stop_reason, stop_details }: Idle): string | undefined {
  if (stop_reason.type !== "refusal") return undefined;
  const { category, explanation } = stop_details ?? {};
  return `The model declined to answer${category ? ` (${category})` : ""}.${explanation ? ` ${explanation}` : ""}`;
}

interface SessionError {
  type: string;
  retry_status: { type: string };
}

const CAUSES: Record<string, string> = {
  model_rate_limited_error: "The assistant is very busy right now.",
  model_overloaded_error: "The assistant is very busy right now.",
  billing_error: "The assistant is not available right now.",
  mcp_connection_failed_error: "A service that the assistant uses cannot be reached.",
  mcp_authentication_failed_error: "The assistant could not sign in to a service that it uses.",
};

/** What to tell a customer of a `session.error`, whose own message is for the operator and may name settings and paths. */
export function inPlainWords({ type, retry_status }: SessionError): string {
  const retrying = retry_status.type === "retrying";
  const cause = CAUSES[type] ?? (retrying ? "The assistant has hit a problem." : "The assistant could not answer.");
  return `${cause} ${retrying ? "It is still working on your message." : "Please try again in a little while."}`;
}

/** A user who signs on with a token can be suspended before their first visit, so a misspelt id cannot be refused. */
export const unknownUser = (user: string): string =>
  `Nobody here has a key or a session as ${user}. If that is misspelt, the person you meant is not suspended: ids are compared exactly.`;
