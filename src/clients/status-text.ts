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

/** A user who signs on with a token can be suspended before their first visit, so a misspelt id cannot be refused. */
export const unknownUser = (user: string): string =>
  `Nobody here has a key or a session as ${user}. If that is misspelt, the person you meant is not suspended: ids are compared exactly.`;
