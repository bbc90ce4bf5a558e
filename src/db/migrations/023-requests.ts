import type { Migration } from "./index.ts";

export const requests: Migration = {
  name: "023-requests",
  statements: [],
};
