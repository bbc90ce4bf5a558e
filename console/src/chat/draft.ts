// What is being written in each composer, by the composer's name. It survives a reload.
import type { StoredFile } from "../api/types.ts";
import { keep, randomKey, readKept, useKept } from "../parts/use-kept.ts";

export type Attachment = StoredFile & { isText: boolean };

export interface Draft {
  text: string;
  files: Attachment[];
  /** Stays the same until the draft changes, so that sending it again after a failure cannot send it twice. */
  key: string;
}

const BLANK: Draft = { text: "", files: [], key: "" };

export const useDraft = (name: string): Draft => useKept(name, BLANK)[0];

export function changeDraft(name: string, change: (draft: Draft) => Partial<Draft>): void {
  const draft = readKept(name, BLANK);
  keep(name, { ...draft, ...change(draft), key: randomKey() });
}

/** Takes what was sent out of a draft. What was typed meanwhile stays, or moves to the composer named `to`. */
export function clearSent(name: string, sent: Draft, to = name): void {
  const { text, files } = readKept(name, BLANK);
  keep(name, BLANK);
  changeDraft(to, () => ({
    text: text.startsWith(sent.text) ? text.slice(sent.text.length) : text,
    files: files.filter(({ id }) => !sent.files.some((file) => file.id === id)),
  }));
}
