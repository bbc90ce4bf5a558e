import type { ReactNode } from "react";
import { type LastOutcome, OUTCOMES } from "../../../src/clients/outcomes.ts";

const TONES: Record<LastOutcome, string> = {
  answered: "good",
  failed: "bad",
  tool_failed: "bad",
  tool_unknown: "bad",
  refused: "bad",
  interrupted: "",
  waiting_for_person: "warn",
  waiting_for_client: "warn",
  with_person: "live",
  over_session_budget: "warn",
  over_tenant_budget: "warn",
};

interface Props {
  outcome: LastOutcome | null;
}

export const OutcomeBadge = ({ outcome }: Props): ReactNode =>
  outcome && <span className={`badge ${TONES[outcome]}`}>{OUTCOMES[outcome][0]}</span>;

/** Says why a session is not simply done. */
export const OutcomeNotice = ({ outcome }: Props): ReactNode =>
  outcome &&
  outcome !== "answered" && (
    <p className={`notice ${TONES[outcome]}`} role="status">
      {OUTCOMES[outcome][1]}
    </p>
  );
