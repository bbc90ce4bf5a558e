import type { Migration } from "./index.ts";

export const notices: Migration = {
  name: "017-notices",
  statements: [],
};
