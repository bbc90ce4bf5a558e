import type { Migration } from "./index.ts";

export const erasure: Migration = {
  name: "013-erasure",
  statements: ["alter table model_requests add revision text"],
};
