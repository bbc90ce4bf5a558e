/** Each `last_outcome` of a session: what a list calls it, and what it means. */
export const OUTCOMES = {
  answered: ["answered", "Its last turn ended with no fault."],
  failed: ["failed", "Its last turn ended in an error."],
  tool_failed: ["a tool failed", "A tool failed in its last turn."],
  tool_unknown: ["a tool was cut off", "A call in its last turn was cut off, and may have had its effect."],
  refused: ["refused", "The model declined to answer."],
  interrupted: ["interrupted", "Its last turn was stopped before it ended."],
  waiting_for_person: ["waits for a person", "It waits for a person to decide, to answer or to step in."],
  waiting_for_client: ["waits for its client", "It waits for its client to give a tool's result."],
  with_person: ["with a person", "A person has the conversation."],
  over_session_budget: [
    "over its budget",
    "It is stopped, because its own budget is spent. It goes on when an admin raises that.",
  ],
  over_tenant_budget: [
    "over the monthly budget",
    "It is stopped, because the tenant's monthly budget is spent. It goes on when the operator raises that, or the month ends.",
  ],
} as const;

export type LastOutcome = keyof typeof OUTCOMES;

export const OUTCOME_NAMES = Object.keys(OUTCOMES) as LastOutcome[];
