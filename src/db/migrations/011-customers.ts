import type { Migration } from "./index.ts";

export const customers: Migration = {
  name: "011-customers",
  statements: [
    "alter table sessions add computed json",
    "alter table records add user_id text",
    "create index on records (tenant_id, user_id) where user_id is not null",
    "alter table approvals add credential_tags text[]",
    "create index on approvals (position) where status = 'pending' and credential_tags is not null",
  ],
};
