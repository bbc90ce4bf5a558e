import { type ReactNode, useRef } from "react";
import { post } from "../api/client.ts";
import type { StoredFile } from "../api/types.ts";
import { useAction } from "../api/use-data.ts";
import { Problem } from "../parts/states.tsx";
import { useKept } from "../parts/use-kept.ts";
import { isUtf8Text, MAX_INLINE_TEXT } from "./inline-text.ts";
import { shrunk } from "./shrink.ts";

export interface Draft {
  text: string;
  /** `notUtf8` marks a file that the server would refuse to show the model as text. */
  files: (StoredFile & { notUtf8?: boolean })[];
  /** Stays the same until the draft changes, so that sending it again after a failure cannot send it twice. */
  key: string;
}

const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** What is typed under `name` survives a reload. */
export function Composer({
  name,
  send,
  stop,
}: {
  name: string;
  send(draft: Draft): Promise<unknown>;
  stop?: (() => Promise<unknown>) | undefined;
}): ReactNode {
  const [draft, setDraft] = useKept<Draft>(name, { text: "", files: [], key: "" });
  const { run, busy, error } = useAction();
  const picker = useRef<HTMLInputElement>(null);
  const change = (update: (draft: Draft) => Partial<Draft>): void =>
    setDraft((last) => ({ ...last, ...update(last), key: newKey() }));
  const ready = !busy && (draft.text.trim() !== "" || draft.files.length > 0);
  const submit = async (): Promise<void> => {
    await send(draft);
    change(({ text }) => ({ text: text.startsWith(draft.text) ? text.slice(draft.text.length) : text, files: [] }));
  };
  const attach = async (chosen: File[]): Promise<void> => {
    for (const file of chosen) {
      const form = new FormData();
      form.set("file", await shrunk(file));
      const stored = await post<StoredFile>("files", form);
      const notUtf8 = file.size <= MAX_INLINE_TEXT && !(await isUtf8Text(file));
      change(({ files }) => ({ files: [...files, { ...stored, notUtf8 }] }));
    }
  };

  return (
    <form
      className="composer stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (ready) void run(submit);
      }}
    >
      <Problem error={error} />
      {draft.files.length > 0 && (
        <div className="row">
          {draft.files.map(({ id, filename }) => (
            <button
              key={id}
              type="button"
              className="chip"
              aria-label={`Remove ${filename}`}
              onClick={() => change(({ files }) => ({ files: files.filter((file) => file.id !== id) }))}
            >
              {filename} ×
            </button>
          ))}
        </div>
      )}
      <div className="box">
        <textarea
          aria-label="Message"
          placeholder="Write a message"
          dir="auto"
          rows={1}
          // biome-ignore lint/a11y/noAutofocus: writing is what this page is for.
          autoFocus
          value={draft.text}
          onChange={({ target: { value: text } }) => change(() => ({ text }))}
          onKeyDown={(event) => {
            // While an input method composes a character, Enter belongs to it.
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            const chosen = [...(target.files ?? [])];
            target.value = "";
            void run(() => attach(chosen));
          }}
        />
        <button type="button" disabled={busy} onClick={() => picker.current?.click()}>
          Attach
        </button>
        {stop && (
          <button type="button" onClick={() => run(stop)}>
            Stop
          </button>
        )}
        <button type="submit" className="primary" disabled={!ready}>
          Send
        </button>
      </div>
    </form>
  );
}
