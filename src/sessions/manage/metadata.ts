import { Refusal } from "../../db/refusal.ts";

export const MAX_METADATA_PAIRS = 16;

/** A null value deletes its key; null in place of the patch deletes them all. */
export type MetadataPatch = Record<string, string | null> | null | undefined;

export function patchMetadata(metadata: Record<string, string>, patch: MetadataPatch): Record<string, string> {
  const merged = patch === null ? [] : Object.entries({ ...metadata, ...patch });
  const pairs = merged.filter((pair): pair is [string, string] => pair[1] !== null);
  if (pairs.length <= MAX_METADATA_PAIRS) return Object.fromEntries(pairs);
  throw new Refusal(
    "invalid",
    `metadata would have ${pairs.length} keys, over the limit of ${MAX_METADATA_PAIRS}. Set a key to null to delete it.`,
  );
}
