// Files on their way into a draft. They go on while their composer is out of view.
import { createStore, useStore } from "../api/store.ts";
import { upload } from "../api/upload.ts";
import { randomKey } from "../parts/use-kept.ts";
import { changeDraft } from "./draft.ts";
import { isUtf8Text } from "./readable.ts";
import { shrunk } from "./shrink.ts";

/** The server would refuse more, but only after it had been sent. */
const MAX_FILE_BYTES = 500 * 2 ** 20;

export interface Upload {
  id: string;
  /** The name of the draft that it is for. */
  draft: string;
  file: File;
  share: number;
  error: Error | undefined;
  cancel: AbortController;
}

const uploads = createStore<Upload[]>([]);

export const useUploads = (draft: string): Upload[] => useStore(uploads).filter((one) => one.draft === draft);

export function dropUpload({ id, cancel }: Upload): void {
  cancel.abort();
  uploads.set(uploads.get().filter((one) => one.id !== id));
}

export async function runUpload(one: Upload): Promise<void> {
  const update = (part: Partial<Upload>): void =>
    uploads.set(uploads.get().map((other) => (other.id === one.id ? { ...other, ...part } : other)));
  update({ share: 0, error: undefined });
  try {
    if (one.file.size > MAX_FILE_BYTES) throw new Error("A file can have at most 500 MB.");
    const file = await shrunk(one.file);
    const isText = await isUtf8Text(file);
    const stored = await upload(file, one.cancel.signal, (share) => update({ share }));
    changeDraft(one.draft, ({ files }) => ({ files: [...files, { ...stored, isText }] }));
    dropUpload(one);
  } catch (error) {
    update({ error: error as Error });
  }
}

/** One at a time, so that they keep their order. */
export async function attach(draft: string, files: File[]): Promise<void> {
  const added = files.map(
    (file): Upload => ({ id: randomKey(), draft, file, share: 0, error: undefined, cancel: new AbortController() }),
  );
  uploads.set([...uploads.get(), ...added]);
  for (const one of added) await runUpload(one);
}
