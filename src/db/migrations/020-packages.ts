import type { Migration } from "./index.ts";

export const packages: Migration = {
  name: "020-packages",
  statements: ["alter table sessions add packages json"],
};
