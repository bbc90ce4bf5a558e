import { randomUUID } from "node:crypto";

/** An unguessable id such as `sesn_9f2c…`. Lower case, so it is also a safe file name on any file system. */
export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll("-", "")}`;
}
