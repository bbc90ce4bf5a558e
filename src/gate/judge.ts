import type { Logger } from "pino";
import { type Agent, actingAgent } from "../agents/agent.ts";
import type { Audit, AuditEntry } from "../audit/audit.ts";
import type { Customer } from "../config/define.ts";
import type { GateInput } from "../config/policy-types.ts";
import type { Tx } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import type { Signature } from "../db/tables/approvals.ts";
import type { CallResult } from "../db/tables/calls.ts";
import type { Turn } from "../db/tables/sessions.ts";
import type { Lease } from "../sessions/dispatch/lease.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Keyring } from "../tenants/credentials.ts";
import { type Approval, approvalsOf } from "./approvals/approvals.ts";
import { unconnected } from "./approvals/connect.ts";
import { findGrant } from "./approvals/grants.ts";
import { stillStanding } from "./authority.ts";
import { objectToTwin } from "./background/twins.ts";
import { type CallRequest, type Denial, isDelegation } from "./call-request.ts";
import { type PolicyDeps, readCircumstances } from "./circumstances.ts";
import { callEntry } from "./ledger/audited-tx.ts";
import { isWithClient } from "./ledger/call-events.ts";
import { closeCall } from "./ledger/close-calls.ts";
import { type Call, openCall } from "./ledger/ledger.ts";
import { findRepeat } from "./ledger/repeats.ts";
import { refused, textOf, toldResult } from "./ledger/results.ts";
import type { Claim } from "./policy/claims.ts";
import type { Root } from "./policy/path-guard.ts";
import { policyOf, toolOf } from "./policy/reach.ts";
import {
  type ApprovalRequirement,
  inputOf,
  needsOf,
  nextRequirement,
  signaturesOn,
  wasEdited,
  whoIn,
} from "./policy/requirements.ts";
import type { Observation } from "./policy/rules.ts";
import type { Objection } from "./policy/verdict.ts";

const READING_BUILTINS = new Set([
  "read",
  "glob",
  "grep",
  "web_fetch",
  "web_search",
  "ask_user",
  "skill",
  "structured_output",
]);

/** A call that cannot be checked is denied. One that a person has approved is first tried this many times more. */
export const RETRIES_IF_APPROVED = 3;

export interface GateDeps extends PolicyDeps {
  audit: Audit;
  log: Logger;
  metrics: Metrics;
  lease: Lease;
  /** The turn that made the call, which has ended if the call is in the background. */
  turn: Pick<Turn, "id" | "eventId" | "sender" | "crashes">;
  /** Of the turn's sender. */
  keyring: Keyring;
  roots: readonly Root[];
}

/** A call that was not denied, with all that was known when it was judged. */
export interface Ruling extends Customer {
  call: Call;
  /** The id of the agent, or of the member of its roster, whose call it is. */
  agent: string;
  requirements: ApprovalRequirement[];
  claims: Claim[];
  approvals: Approval[];
  /** Those that stand. */
  signatures: Signature[];
  fingerprint: string;
}

/**
 * Judges a call as things stand now, and records the verdict. A call is judged anew after every wait and every wake,
 * so a new denial wins over an old approval. `objection` denies it out of hand.
 */
export async function judge(deps: GateDeps, request: CallRequest, objection?: Objection): Promise<Ruling | Denial> {
  const { queries, lease, agent, turn, audit, roots } = deps;
  const { id: session_id, tenant_id } = lease.session;
  const [circumstances, approvals] = await Promise.all([
    readCircumstances(deps, session_id, turn.sender, request),
    approvalsOf(queries, { session_id, tool_use_id: request.toolUseId }),
  ]);
  const last = approvals.at(-1);
  const input = last ? inputOf(last) : request.input;
  const seen: GateInput = { ...circumstances.caller, server: request.server, tool: request.tool, input };
  const policy = policyOf(seen, agent, request.subagent);
  const observations: Observation[] = [];
  const verdict =
    objection ??
    circumstances.objection ??
    (await circumstances.verdictOn(seen, {
      policy,
      roots,
      observed: (observation) => observations.push(observation),
      findGrant: () => findGrant(queries, seen, roots),
      repeats: async () => (effectOf(agent, request) === "none" ? undefined : findRepeat(queries, session_id, seen)),
    }));
  if ("deny" in verdict && verdict.cause) {
    const again = last?.status === "allowed" && turn.crashes < RETRIES_IF_APPROVED;
    deps.log.error(
      { err: verdict.cause, rule: verdict.rule, tool: request.tool, call: circumstances.id },
      again ? "a rule failed, so the approved call will be judged again" : "a rule failed, so the call was denied",
    );
    // Throwing has the turn resumed, and the call judged again.
    if (again)
      throw new Error(`${verdict.rule} failed on an approved call: ${verdict.cause}`, { cause: verdict.cause });
  }
  const tool = toolOf(agent, request);
  const requirements = "deny" in verdict ? [] : [...verdict.requirements, ...(await unconnected(deps.keyring, tool))];
  const fingerprint = `${agent.version} ${tool?.fingerprint ?? ""}`;
  const signatures = await stillStanding(queries, tenant_id, signaturesOn(approvals, { input, fingerprint }));
  const { tenant, user } = seen;
  // A replay needs these, and the session may be gone by then.
  const facts = {
    agent: seen.agent,
    member: actingAgent(agent, request.subagent) !== agent || undefined,
    roles: user.roles,
    origin_id: circumstances.origin === session_id ? undefined : circumstances.origin,
    always_ask: policy === "allow" ? undefined : policy?.[0]?.forced,
    tenant_tools: lease.session.agent.overrides?.tools ? true : undefined,
    repeat: requirements.some(({ rule }) => rule === "repeat") || undefined,
    totals_at: circumstances.totalsAt,
    inexact: objection?.rule === "input" || undefined,
    via: turn.sender.via,
  };

  return lease.write(async (tx, session) => {
    const call = await open(tx, deps, request, circumstances.id);
    // Its client may have answered while the session was waking.
    if (call.turn_id === turn.id && isWithClient(call))
      return {
        call,
        agent: seen.agent,
        tenant,
        user,
        requirements: [],
        claims: [],
        approvals: [],
        signatures: [],
        fingerprint,
      };
    if (call.turn_id !== turn.id || (call.result && !last))
      return { deny: "Not run: an earlier call had the same id." };
    if (call.result) return { deny: textOf(toldResult({ ...call, result: call.result })) };
    const twin = circumstances.isNew && (await objectToTwin(tx, session, call));
    if (twin) return { deny: textOf(await denyCall(tx, deps, call, twin)) };
    // Once for each input, however often the call is judged.
    const unobserved = circumstances.isNew || (last?.status === "allowed" && wasEdited(last));
    for (const observation of unobserved ? observations : []) await audit(tx, observed(deps, call, observation));
    if ("deny" in verdict) return { deny: textOf(await denyCall(tx, deps, call, verdict, facts)) };
    const requirement = nextRequirement(requirements, signatures);
    deps.metrics.verdicts.inc({ verdict: requirement ? "ask" : "allow" });
    const decided = approvals.findLast(({ request }) => !request.connect);
    await audit(
      tx,
      callEntry(call, "call.judged", {
        verdict: requirement ? "ask" : "allow",
        rule: requirement?.rule ?? verdict.rule,
        needs: needsOf(requirements) || undefined,
        ...facts,
        approval_id: decided?.status === "allowed" ? decided.id : undefined,
      }),
    );
    const { claims } = verdict;
    return {
      call: { ...call, input },
      agent: seen.agent,
      tenant,
      user,
      requirements,
      claims,
      approvals,
      signatures,
      fingerprint,
    };
  });
}

export async function denyCall(
  tx: Tx,
  { audit, metrics }: GateDeps,
  call: Call,
  { rule, deny: reason, outcome = "denied" }: Objection,
  facts: object = {},
): Promise<CallResult> {
  metrics.verdicts.inc({ verdict: "deny" });
  await audit(tx, callEntry(call, "call.judged", { verdict: "deny", rule, reason, ...facts }));
  return closeCall({ tx, audit }, call, { outcome, result: refused(reason) });
}

function observed({ log, metrics }: GateDeps, call: Call, observation: Observation): AuditEntry {
  const { rule } = observation;
  if ("cause" in observation)
    log.error({ err: observation.cause, rule, tool: call.tool, call: call.id }, "a rule in observe mode failed");
  const details =
    "deny" in observation
      ? { verdict: "deny", reason: observation.deny }
      : { verdict: "ask", needs: whoIn(observation.ask) };
  metrics.observed.inc({ rule, verdict: details.verdict });
  return callEntry(call, "rule.observed", { rule, ...details });
}

/** Records that a call was turned away without a verdict: by the CLI's own checks, or because the gate failed. */
export async function recordRefusal(deps: GateDeps, request: CallRequest, result: CallResult): Promise<void> {
  const record = (audit: Audit): Promise<void> =>
    deps.lease.write(async (tx) => {
      const call = await open(tx, deps, request);
      if (call.result || call.background) return;
      await audit(tx, callEntry(call, "call.judged", { verdict: "deny", rule: "cli", reason: textOf(result) }));
      await closeCall({ tx, audit }, call, { outcome: "denied", result });
    });
  try {
    await record(deps.audit);
  } catch (error) {
    // The audit log may be the very thing that failed. Nothing ran, so the turn can still tell its client and go on.
    await record(async () => {});
    deps.log.error({ err: error, tool: request.tool }, "a denied call could not be written to the audit log");
  }
}

export function open(
  tx: Tx,
  { lease, agent, turn }: GateDeps,
  request: CallRequest,
  id: string = newId("call"),
): Promise<Call> {
  return openCall(tx, {
    id,
    tenant_id: lease.session.tenant_id,
    session_id: lease.session.id,
    tool_use_id: request.toolUseId,
    turn_id: turn.id,
    requested_by: turn.sender.user,
    subagent: request.subagent ?? null,
    thread_id: request.task?.thread ?? null,
    server: request.server,
    tool: request.tool,
    input: request.input,
    effect: effectOf(agent, request),
  });
}

function effectOf(agent: Agent, request: CallRequest): Call["effect"] {
  // Started again, a delegation goes on from its thread's last step.
  if (isDelegation(request)) return "idempotent";
  return toolOf(agent, request)?.effect ?? (READING_BUILTINS.has(request.tool) ? "none" : "once");
}
