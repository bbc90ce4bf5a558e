import type { WrittenAllowance } from "./policy.ts";

export type Allowance = WrittenAllowance & { name: string };

export type Per = "session" | "user" | "tenant" | "key";

export const perOf = ({ per }: WrittenAllowance): Per => (typeof per === "string" ? per : "key");

/**
 * Gives each of a tool's allowances the name that its total is stored under, such as `refund.amount.user`. That is part of the
 * stored format. It leaves out the window, the limit, the agent and the place in the list, so that editing those forgets nothing.
 */
export function nameAllowances(tool: string, allowances: readonly WrittenAllowance[]): Allowance[] {
  const taken = new Map<string, number>();
  return allowances.map((allowance) => {
    const { name, sum = "calls", per } = allowance;
    if (name) return { ...allowance, name };
    const stem = `${tool}.${typeof sum === "string" ? sum : "sum"}.${perOf(allowance)}`;
    if (typeof sum === "string" && typeof per === "string") return { ...allowance, name: stem };
    // Two functions may mean different things, and must not add to one total.
    const count = (taken.get(stem) ?? 0) + 1;
    taken.set(stem, count);
    return { ...allowance, name: count === 1 ? stem : `${stem}.${count}` };
  });
}
