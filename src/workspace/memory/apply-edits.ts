// Fits what an agent did in a store's folder onto the store, which others may have changed meanwhile.
import { posix } from "node:path";
import { Refusal } from "../../db/refusal.ts";
import type { Draft } from "./draft.ts";
import type { Memory } from "./memories.ts";
import { sha256 } from "./rules.ts";

export interface Edit {
  path: string;
  /** The hash of what the folder had there before. */
  base: string | undefined;
  /** Undefined if the file was removed, and a refusal if it could be no memory. */
  content: string | Refusal | undefined;
}

/** An edit that did not go as its agent meant it to. */
export type Setback<Of extends Edit = Edit> =
  | { is: "refused"; edit: Of; reason: string }
  /** Somebody else's change stands. What the agent wrote, if anything, is at `copy`. */
  | { is: "conflict"; edit: Of; copy?: string };

/** Leaves room for the mark within a segment's 255 bytes. */
const NAME_CHARACTERS = 50;

export function applyEdits<Of extends Edit>(draft: Draft, edits: readonly Of[]): Setback<Of>[] {
  const setbacks: Setback<Of>[] = [];
  const removed: Memory[] = [];
  for (const edit of edits.filter(({ content }) => content === undefined)) {
    const stored = draft.at(edit.path);
    if (stored && stored.sha256 !== edit.base) setbacks.push({ is: "conflict", edit });
    else if (stored) removed.push(stored);
  }

  // A new file with the content of one that has gone is that memory, moved.
  const moves = new Map<Of, Memory>();
  for (const edit of edits) {
    const hash = typeof edit.content === "string" && !draft.at(edit.path) && sha256(edit.content);
    const index = removed.findIndex((memory) => memory.sha256 === hash);
    if (index >= 0) moves.set(edit, removed.splice(index, 1)[0] as Memory);
  }
  // First, since they make room.
  for (const memory of removed) draft.remove(memory);

  for (const edit of new Set([...moves.keys(), ...edits])) {
    const { path, base, content } = edit;
    if (content === undefined) continue;
    try {
      if (content instanceof Refusal) throw content;
      const stored = draft.at(path);
      if (!stored || stored.sha256 === base || stored.sha256 === sha256(content)) {
        draft.write(path, content, stored ?? moves.get(edit));
      } else {
        const copy = beside(path, content);
        // It is there already if this is a repeat.
        if (draft.at(copy)?.sha256 !== sha256(content)) draft.write(copy, content);
        setbacks.push({ is: "conflict", edit, copy });
      }
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      setbacks.push({ is: "refused", edit, reason: error.message });
    }
  }
  return setbacks;
}

function beside(path: string, content: string): string {
  const name = [...posix.basename(path)].slice(0, NAME_CHARACTERS).join("");
  return posix.join(posix.dirname(path), `${name}.conflict-${sha256(content).slice(0, 8)}`);
}
