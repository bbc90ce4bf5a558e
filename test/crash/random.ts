import { createHash } from "node:crypto";

export const SEED = process.env.CRASH_SEED ?? "1";

/** Whole numbers below a bound. The same seed and name give the same sequence. */
export function seeded(name: string): (below: number) => number {
  let count = 0;
  return (below) => createHash("sha256").update(`${SEED} ${name} ${count++}`).digest().readUInt32BE() % below;
}
