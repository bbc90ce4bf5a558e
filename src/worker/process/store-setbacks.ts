import type { Bytes } from "../../db/tables/files.ts";
import type { Setback } from "../../workspace/memory/apply-edits.ts";
import type { LocalEdit } from "../../workspace/memory/find-edits.ts";

const MAX_LISTED = 10;

/** For the model and for people. `moved` says where refused files now are, and `places` where the agent sees the two folders. */
export function describeSetbacks(
  setbacks: readonly Setback<LocalEdit>[],
  moved: ReadonlyMap<Bytes, string>,
  places: { store: string; workspace: string },
): string {
  const inStore = (path: string): string => JSON.stringify(places.store + path);
  const lines = setbacks.slice(0, MAX_LISTED).map((setback) => {
    const { path, file, content } = setback.edit;
    const failed = `${inStore(path)} was not ${content === undefined ? "deleted" : "saved"}.`;
    if (setback.is === "conflict") {
      const copy = setback.copy && ` The new text is in ${inStore(setback.copy)}. Merge the two, and delete that file.`;
      return `${failed} Somebody else changed it meanwhile, and it now holds what they wrote.${copy ?? ""}`;
    }
    const aside = moved.has(file) && JSON.stringify(`${places.workspace}/${moved.get(file)}`);
    return `${failed} ${setback.reason}${aside ? ` The file was moved to ${aside}.` : ""}`;
  });
  const unlisted = setbacks.length - lines.length;
  const rest = `${unlisted} more changes were not made either. Look for unsaved-memory-* in ${places.workspace}, and for *.conflict-* in the store.`;
  return [
    "A memory store did not take every change. The turn goes on.",
    ...lines,
    ...(unlisted > 0 ? [rest] : []),
  ].join("\n");
}
