// What a call would take from its tool's allowances.
import Big from "big.js";
import { type Allowance, type Per, perOf } from "../../config/allowance-names.ts";
import type { Customer } from "../../config/define.ts";
import { formatDuration } from "../../config/duration.ts";
import type { CheckedTerms, FromCall } from "../../config/policy.ts";
import type { Overdraft, TotalKey } from "../../db/tables/approvals.ts";

const MAX_KEY_CHARS = 1000;

export interface Claim extends TotalKey {
  /** Its place in the config. */
  rule: string;
  per: Per;
  /** The key, as people read it. */
  label: string;
  amount: string;
  /** Null is no limit. */
  max: string | null;
  over: "deny" | CheckedTerms;
}

/** Where the totals are kept. */
export interface Tally {
  keyOf(per: Per, label: string): string;
  /** What is used of each, without the call that is being judged. */
  used(claims: readonly Claim[]): Promise<string[]>;
}

export interface Claimant extends Customer {
  /** The session that this one was forked from, at any remove, or else itself. */
  origin: string;
  /** As the tool will get it. */
  input: Record<string, unknown>;
  /** Runs one of the operator's functions on the call. */
  consult(check: FromCall): Promise<unknown>;
}

/** Gives a denial if the call has no usable amount or key. Throws if the operator's code fails. */
export async function claimOf(
  { rule, ...allowance }: Allowance & { rule: string },
  { tenant, user, input, origin, consult }: Claimant,
  keyOf: Tally["keyOf"],
): Promise<Claim | { deny: string }> {
  const { name, sum, per, withinMs = 0, max, over } = allowance;
  const amount = sum === undefined ? 1 : typeof sum === "string" ? input[sum] : await consult(sum);
  if (!isAmount(amount) || amount === Number.POSITIVE_INFINITY) {
    const what = typeof sum === "string" ? sum : "amount";
    return {
      deny: `Not run: this call counts against an allowance, so its ${what} must be a number, and not negative.`,
    };
  }
  const label =
    typeof per === "string" ? { session: origin, user: user.id, tenant: tenant.id }[per] : plainKey(await consult(per));
  if (!label) return { deny: "Not run: this call counts against an allowance, and its input does not say which one." };
  const limit =
    typeof max === "function" ? await consult((call) => max({ tenant: call.tenant, user: call.user })) : max;
  if (!isAmount(limit)) throw new Error("`max` must return a number from 0 up.");
  const kind = perOf(allowance);
  const exactMax = limit === Number.POSITIVE_INFINITY ? null : exact(limit);
  return {
    rule,
    name,
    per: kind,
    label,
    key: keyOf(kind, label),
    withinMs,
    amount: exact(amount),
    max: exactMax,
    over,
  };
}

const isAmount = (value: unknown): value is number | bigint =>
  (typeof value === "number" || typeof value === "bigint") && value >= 0;

/** The shortest decimal that reads back as the number, which is what the model wrote. */
const exact = (value: number | bigint): string => Big(String(value)).toFixed();

/** The model writes the key, and "a-1 " must not get a total apart from "A-1". */
export function plainKey(given: unknown): string | undefined {
  if (typeof given !== "string" && typeof given !== "bigint" && !Number.isFinite(given)) return undefined;
  const text = String(given);
  if (text.length > MAX_KEY_CHARS) return undefined;
  const visible = text.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.trim().toUpperCase().toLowerCase().toWellFormed();
}

export function fits({ amount, max }: Claim, used: string): boolean {
  return max === null || Big(used).plus(amount).lte(max);
}

export function overdraftOf({ rule, name, key, withinMs, per, max }: Claim, used: string): Overdraft {
  return { rule, name, key, withinMs, per, max: max as string, used };
}

export function describeOverdraft({ name, withinMs, used, max }: Overdraft): string {
  const window = withinMs ? ` in the last ${formatDuration(withinMs)}` : "";
  return `This call goes over the allowance ${name}: ${used} of ${max} is used${window}.`;
}

/** The model passes this on to the user, so it gives no figure that other users have a part in. */
export function overdraftDenial(overdraft: Overdraft): string {
  return overdraft.per === "user" || overdraft.per === "session"
    ? `Not run. ${describeOverdraft(overdraft)}`
    : `Not run. This call goes over the allowance ${overdraft.name}.`;
}
