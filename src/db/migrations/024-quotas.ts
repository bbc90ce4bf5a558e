import type { Migration } from "./index.ts";

export const quotas: Migration = {
  name: "024-quotas",
  statements: [],
};
