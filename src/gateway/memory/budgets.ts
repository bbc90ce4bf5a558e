import { ByteBudget } from "./byte-budget.ts";

const MIB = 2 ** 20;

/** A body, answer or page of a stream up to this size costs about as much as its connection, and never waits for room. */
export const SMALL_BYTES = 32 * 1024;
/** Set aside for a row before it is read. Most came in a body, so few are larger. */
export const ROW_BYTES = 4 * MIB;

/**
 * What one gateway keeps in memory for its callers. A request may wait for `answers` while it holds `bodies`, and a stream
 * for `streams` while it holds `backlogs`. In one budget, those who hold it all could each be waiting for more.
 */
export type Budgets = Record<"bodies" | "answers" | "streams" | "backlogs", ByteBudget>;

export function gatewayBudgets(): Budgets {
  return {
    bodies: new ByteBudget(192 * MIB),
    answers: new ByteBudget(192 * MIB),
    streams: new ByteBudget(96 * MIB),
    backlogs: new ByteBudget(48 * MIB),
  };
}
