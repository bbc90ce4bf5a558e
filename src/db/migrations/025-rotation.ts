import type { Migration } from "./index.ts";

export const rotation: Migration = {
  name: "025-rotation",
  statements: [],
};
