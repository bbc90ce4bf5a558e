import { type ReactNode, useEffect, useRef } from "react";
import { forCustomer } from "../api/errors.ts";
import { useAction } from "../api/use-data.ts";
import { Problem } from "../parts/states.tsx";
import { Attachments } from "./attachments.tsx";
import { changeDraft, type Draft, useDraft } from "./draft.ts";
import { attach, useUploads } from "./uploads.ts";

interface ComposerProps {
  /** Of its draft. */
  name: string;
  /** Takes what it has sent out of the draft. */
  send(draft: Draft): Promise<unknown>;
  stop?: (() => Promise<unknown>) | undefined;
  /** Without it, nothing can be attached. */
  files?: { fileTools: boolean | undefined };
  /** Gives way to an error of the composer's own. */
  notice?: ReactNode;
}

export function Composer({ name, send, stop, files, notice }: ComposerProps): ReactNode {
  const draft = useDraft(name);
  const uploads = useUploads(name);
  const { run, busy, error } = useAction();
  const picker = useRef<HTMLInputElement>(null);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    box.current?.focus({ preventScroll: true });
    box.current?.setSelectionRange(box.current.value.length, box.current.value.length);
  }, []);
  const ready = !busy && uploads.length === 0 && (draft.text.trim() !== "" || draft.files.length > 0);

  return (
    <form
      className="composer stack"
      onSubmit={(event) => {
        event.preventDefault();
        if (ready) void run(() => send(draft));
      }}
    >
      {error ? <Problem error={forCustomer(error)} /> : notice}
      <Attachments draft={name} files={draft.files} uploads={uploads} fileTools={files?.fileTools} />
      <div className="box">
        <textarea
          ref={box}
          aria-label="Message"
          placeholder="Write a message"
          autoComplete="off"
          dir="auto"
          rows={1}
          value={draft.text}
          onChange={({ target: { value: text } }) => changeDraft(name, () => ({ text }))}
          onKeyDown={(event) => {
            // While an input method composes a character, Enter belongs to it.
            if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
            event.preventDefault();
            event.currentTarget.form?.requestSubmit();
          }}
        />
        {files && (
          <>
            <input
              ref={picker}
              type="file"
              multiple
              hidden
              onChange={({ target }) => {
                void attach(name, [...(target.files ?? [])]);
                target.value = "";
              }}
            />
            <button type="button" disabled={busy} onClick={() => picker.current?.click()}>
              Attach
            </button>
          </>
        )}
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
