import { inject } from "vitest";

const isSystem = inject("postgresUrl") !== undefined;

/** What servers run on by default. Outside the system suite it is the same whatever the machine has installed. */
export const suite = isSystem
  ? ({ database: "postgres", sandbox: "auto" } as const)
  : ({ database: "embedded", sandbox: "none" } as const);

export function requireSystem(what: string): void {
  if (!isSystem) throw new Error(`This test needs ${what}, which "npm test" does not have. Move it to test/system/.`);
}
