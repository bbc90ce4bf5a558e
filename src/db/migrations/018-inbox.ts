import type { Migration } from "./index.ts";

export const inbox: Migration = {
  name: "018-inbox",
  statements: [],
};
