// What a tool's allowances make of a call.
import type { GateInput } from "../../config/policy-types.ts";
import type { Parsed } from "../../config/tool-input.ts";
import { type Claim, claimOf, fits, overdraftDenial, overdraftOf, type Tally } from "./claims.ts";
import { consulter, orDenied, parseInput } from "./consult.ts";
import { toolOf } from "./reach.ts";
import { type ApprovalRequirement, requirementFor } from "./requirements.ts";
import type { Objection, PolicyContext } from "./verdict.ts";

export async function claimsOf(
  call: GateInput,
  context: Pick<PolicyContext, "agent" | "known" | "origin" | "tally">,
  parsed?: Parsed,
): Promise<Claim[] | Objection> {
  const { agent, origin, tally } = context;
  const claims: Claim[] = [];
  const { allowances = [] } = toolOf(agent, call) ?? {};
  if (!tally || allowances.length === 0) return claims;
  const read = parsed ?? (await parseInput(call, agent));
  const input = (read?.ok ? read.value : call.input) as GateInput["input"];
  const claimant = { ...call, input, origin, consult: consulter(call, context) };
  for (const [index, allowance] of allowances.entries()) {
    const rule = `tools.${call.tool}.allowances[${index}]`;
    const claim = await orDenied(rule, () => claimOf({ ...allowance, rule }, claimant, tally.keyOf));
    if ("deny" in claim) return { ...claim, rule };
    claims.push(claim);
  }
  return claims;
}

export async function overdrafts(
  claims: Claim[],
  tally: Tally | undefined,
): Promise<ApprovalRequirement[] | Objection> {
  const totals = claims.length > 0 && tally ? await tally.used(claims) : [];
  const requirements: ApprovalRequirement[] = [];
  for (const [index, claim] of claims.entries()) {
    const [{ rule, over }, used] = [claim, totals[index] as string];
    if (fits(claim, used)) continue;
    const overdraft = overdraftOf(claim, used);
    if (over === "deny") return { rule, deny: overdraftDenial(overdraft) };
    requirements.push({ ...requirementFor(over, rule), waivable: false, overdraft });
  }
  return requirements;
}
