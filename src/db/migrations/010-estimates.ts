import type { Migration } from "./index.ts";

export const estimates: Migration = {
  name: "010-estimates",
  statements: ["alter table model_requests add estimated boolean not null default false"],
};
