import type { Logger } from "pino";
import type { Agent } from "../agents/agent.ts";
import type { Audit } from "../audit/audit.ts";
import type { GateInput, Rule } from "../config/define.ts";
import type { Queries, Tx } from "../db/database.ts";
import type { CallResult } from "../db/tables/calls.ts";
import type { Turn } from "../db/tables/sessions.ts";
import type { Lease } from "../sessions/dispatch/lease.ts";
import type { Metrics } from "../telemetry/metrics.ts";
import type { Keyring } from "../tenants/credentials.ts";
import { type Approval, approvalsOf } from "./approvals/approvals.ts";
import { unconnected } from "./approvals/connect.ts";
import { findGrant } from "./approvals/grants.ts";
import type { CallRequest, Denial } from "./call-request.ts";
import { callEntry } from "./ledger/audited-tx.ts";
import { isWithClient } from "./ledger/call-events.ts";
import { closeCall } from "./ledger/close-calls.ts";
import { type Call, openCall } from "./ledger/ledger.ts";
import { refused, textOf, toldResult } from "./ledger/results.ts";
import { inputDigest } from "./policy/input-digest.ts";
import type { Root } from "./policy/path-guard.ts";
import { type ApprovalRequirement, nextRequirement } from "./policy/requirements.ts";
import { reachVerdict, toolOf, type Verdict } from "./policy/verdict.ts";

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

export interface GateDeps {
  queries: Queries;
  audit: Audit;
  log: Logger;
  metrics: Metrics;
  rules: readonly Rule[];
  lease: Lease;
  agent: Agent;
  turn: Turn;
  /** Of the turn's sender. */
  keyring: Keyring;
  roots: readonly Root[];
}

/** A call that was not denied, with all that was known when it was judged. */
export interface Ruling {
  call: Call;
  tenant: GateInput["tenant"];
  requirements: ApprovalRequirement[];
  approvals: Approval[];
  fingerprint: string;
}

/**
 * Judges a call as things stand now, and records the verdict. A call is judged anew after every wait and every wake,
 * so a new denial wins over an old approval. `objection` denies it out of hand.
 */
export async function judge(deps: GateDeps, request: CallRequest, objection?: Verdict): Promise<Ruling | Denial> {
  const { queries, lease, agent, turn, audit } = deps;
  const { id: session_id, tenant_id } = lease.session;
  const [tenant, approvals] = await Promise.all([
    queries.selectFrom("tenants").select(["id", "vars"]).where("id", "=", tenant_id).executeTakeFirstOrThrow(),
    approvalsOf(queries, { session_id, tool_use_id: request.toolUseId }),
  ]);
  const last = approvals.at(-1);
  const input = last?.decision?.input ?? last?.request.input ?? request.input;
  const user = { id: turn.sender.user, roles: turn.sender.roles };
  const seen: GateInput = { server: request.server, tool: request.tool, input, tenant, user, agent: agent.id };
  const verdict =
    objection ??
    (await reachVerdict(seen, {
      ...deps,
      subagent: request.subagent,
      findGrant: () => findGrant(queries, seen, deps.roots),
      repeatsUnknown: async () =>
        effectOf(agent, request) !== "none" && (await repeatsUnknown(queries, session_id, seen)),
    }));
  if ("deny" in verdict && verdict.cause) {
    // Throwing has the turn resumed, and the call judged again.
    if (last?.status === "allowed" && turn.crashes < RETRIES_IF_APPROVED)
      throw new Error(`${verdict.rule} failed on an approved call: ${verdict.cause}`, { cause: verdict.cause });
    deps.log.error({ err: verdict.cause, rule: verdict.rule }, "a rule failed, so the call was denied");
  }
  const tool = toolOf(agent, request);
  const requirements = "deny" in verdict ? [] : [...verdict.requirements, ...(await unconnected(deps.keyring, tool))];
  const fingerprint = `${agent.version} ${tool?.fingerprint ?? ""}`;

  return lease.write(async (tx) => {
    const call = await open(tx, deps, request);
    // Its client may have answered while the session was waking.
    if (call.turn_id === turn.id && isWithClient(call))
      return { call, tenant, requirements: [], approvals: [], fingerprint };
    if (call.turn_id !== turn.id || (call.result && !last))
      return { deny: "Not run: an earlier call had the same id." };
    if (call.result) return { deny: textOf(toldResult({ ...call, result: call.result })) };
    if ("deny" in verdict) {
      deps.metrics.verdicts.inc({ verdict: "deny" });
      await audit(tx, callEntry(call, "call.judged", { verdict: "deny", rule: verdict.rule, reason: verdict.deny }));
      return {
        deny: textOf(await closeCall({ tx, audit }, call, { outcome: "denied", result: refused(verdict.deny) })),
      };
    }
    const requirement = nextRequirement(requirements, approvals, { input, fingerprint });
    deps.metrics.verdicts.inc({ verdict: requirement ? "ask" : "allow" });
    const decided = approvals.findLast(({ request }) => !request.connect);
    const approved = decided?.status === "allowed" ? { approval_id: decided.id } : {};
    await audit(
      tx,
      callEntry(call, "call.judged", {
        verdict: requirement ? "ask" : "allow",
        rule: requirement?.rule ?? verdict.rule,
        via: turn.sender.via,
        ...approved,
      }),
    );
    return { call: { ...call, input }, tenant, requirements, approvals, fingerprint };
  });
}

/** Records that a call was turned away without a verdict: by the CLI's own checks, or because the gate failed. */
export async function recordRefusal(deps: GateDeps, request: CallRequest, result: CallResult): Promise<void> {
  const record = (audit: Audit): Promise<void> =>
    deps.lease.write(async (tx) => {
      const call = await open(tx, deps, request);
      if (call.result) return;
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

export function open(tx: Tx, { lease, agent, turn }: GateDeps, request: CallRequest): Promise<Call> {
  return openCall(tx, {
    tenant_id: lease.session.tenant_id,
    session_id: lease.session.id,
    tool_use_id: request.toolUseId,
    turn_id: turn.id,
    requested_by: turn.sender.user,
    subagent: request.subagent ?? null,
    server: request.server,
    tool: request.tool,
    input: request.input,
    effect: effectOf(agent, request),
  });
}

function effectOf(agent: Agent, request: CallRequest): Call["effect"] {
  return toolOf(agent, request)?.effect ?? (READING_BUILTINS.has(request.tool) ? "none" : "once");
}

/** Whether the last identical call to have started has an unknown outcome. */
async function repeatsUnknown(queries: Queries, sessionId: string, call: GateInput): Promise<boolean> {
  const ofTool = queries
    .selectFrom("calls")
    .where((row) => row.and({ session_id: sessionId, server: call.server, tool: call.tool }));
  const firstUnknown = ofTool.select(({ fn }) => fn.min("position").as("position")).where("state", "=", "unknown");
  const since = await ofTool
    .select(["server", "tool", "input", "original_input", "state"])
    .where("state", "in", ["unknown", "succeeded", "failed"])
    .where((row) => row.exists(firstUnknown.clearSelect().select("position")))
    .where("position", ">=", firstUnknown)
    .orderBy("position", "desc")
    .execute();
  const digest = inputDigest(call, "");
  const last = since.find((earlier) =>
    [earlier.input, earlier.original_input].some((input) => input && inputDigest({ ...earlier, input }, "") === digest),
  );
  return last?.state === "unknown";
}
