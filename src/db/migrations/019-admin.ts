import type { Migration } from "./index.ts";

export const admin: Migration = {
  name: "019-admin",
  statements: [],
};
