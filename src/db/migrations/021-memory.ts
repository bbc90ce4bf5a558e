import type { Migration } from "./index.ts";

export const memory: Migration = {
  name: "021-memory",
  statements: [],
};
