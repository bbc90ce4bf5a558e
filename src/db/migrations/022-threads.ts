import type { Migration } from "./index.ts";

export const threads: Migration = {
  name: "022-threads",
  statements: [],
};
