// The two writes around a tool's run.

import { isDeepStrictEqual } from "node:util";
import { threadAgent } from "../agents/roster.ts";
import type { ToolCall } from "../config/define.ts";
import type { Outcome } from "../config/policy-types.ts";
import type { Tx } from "../db/database.ts";
import type { CallResult } from "../db/tables/calls.ts";
import type { Session } from "../sessions/session.ts";
import { MAY_HAVE_ACTED, type Tool, type ToolResult } from "../tools/tool.ts";
import { reserve } from "./allowances/totals.ts";
import { authorityOf } from "./authority.ts";
import { isDelegation } from "./call-request.ts";
import { denyCall, type GateDeps, type Ruling } from "./judge.ts";
import { closeCall } from "./ledger/close-calls.ts";
import { beginDelegation, objectToDelegation } from "./ledger/delegations.ts";
import { type Call, getCall, isInterrupted, markStarted, mayStart } from "./ledger/ledger.ts";
import { fromToolResult } from "./ledger/results.ts";
import { approversOf } from "./policy/requirements.ts";

export type Started =
  /** The session as the tool is to see it, and the call's tool-use event. */
  | { session: ToolCall["session"]; eventId: string }
  /** Other calls have used up an allowance since this one was judged. Nothing was written. */
  | { noRoom: true };

/** The one way to "started", for a call whose requirements are met. Gives the result of one that may not start. */
export async function start(tx: Tx, deps: GateDeps, session: Session, ruling: Ruling): Promise<Started | CallResult> {
  const { requirements, claims, signatures } = ruling;
  const audited = { tx, audit: deps.audit };
  const call = await getCall(tx, ruling.call);
  const unchanged = isDeepStrictEqual(call.input, ruling.call.input);
  if (!unchanged || !mayStart(call) || (await isInterrupted(tx, call))) return closeCall(audited, call);
  const objection = (await authorityOf(tx, deps.turn.sender, call)).objection ?? (await objectToDelegation(tx, call));
  if (objection) return denyCall(tx, deps, call, objection);
  const approved = requirements.map(({ rule }) => rule);
  if (call.state !== "started" && !(await reserve(tx, call, claims, approved))) return { noRoom: true };
  const eventId = await markStarted(audited, call, signatures.length > 0 ? approversOf(requirements, signatures) : {});
  if (isDelegation(call))
    await beginDelegation(tx, session, call, threadAgent(deps.agent, String(call.input.subagent_type)));
  return { session: { id: session.id, metadata: session.metadata }, eventId };
}

/** A failure gives a call's amounts back. So where there are any, an error that leaves the effect in doubt is no failure. */
export function endingOf(tool: Tool, before: Call, ran: ToolResult): { outcome: Outcome; result: CallResult } {
  const result = fromToolResult(ran);
  const counts = Boolean(tool.allowances?.length);
  if (!ran.isError) return { outcome: "succeeded", result };
  if (ran.cutOff && (counts || tool.effect !== "none")) return { outcome: "unknown", result };
  if (!counts || !(ran.doubtful || before.state === "started")) return { outcome: "failed", result };
  const doubt = { type: "text", text: `An attempt at this call was cut off. ${MAY_HAVE_ACTED}` } as const;
  return { outcome: "unknown", result: { ...result, content: [...result.content, doubt] } };
}
