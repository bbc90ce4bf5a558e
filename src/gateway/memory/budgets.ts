import { ByteBudget } from "./byte-budget.ts";

const MIB = 2 ** 20;

/** A body, answer or page of a stream up to this size costs about as much as its connection, and never waits for room. */
export const SMALL_BYTES = 32 * 1024;
/** Set aside for a row before it is read. Most came in a body, so few are larger. */
export const ROW_BYTES = 4 * MIB;

/**
 * What one gateway keeps in memory for its callers. A request may wait for `changes` while it holds `bodies`, and a stream
 * for `streams` while it holds `backlogs`. In one budget, those who hold it all could each be waiting for more.
 * `answers` is for GETs and `changes` for the answers to all else, so that no slow reader holds up an interrupt or a decision.
 */
export type Budgets = Record<"bodies" | "answers" | "changes" | "streams" | "backlogs", ByteBudget>;

export function gatewayBudgets(): Budgets {
  return {
    bodies: new ByteBudget(192 * MIB),
    answers: new ByteBudget(192 * MIB),
    changes: new ByteBudget(144 * MIB),
    streams: new ByteBudget(96 * MIB),
    backlogs: new ByteBudget(48 * MIB),
  };
}
