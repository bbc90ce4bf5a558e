import type { Migration } from "./index.ts";

export const admin: Migration = {
  name: "019-admin",
  statements: [
    "alter table tenants add version integer not null default 1",
    "alter table api_keys add label text, add ending text, add last_used_at timestamptz(3)",
  ],
};
