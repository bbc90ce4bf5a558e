import type { Migration } from "./index.ts";

export const providers: Migration = {
  name: "012-providers",
  statements: ["alter table tenants add provider json"],
};
