import type { ReactNode } from "react";
import { forCustomer } from "../api/errors.ts";
import { visible } from "../format.ts";
import { type Attachment, changeDraft } from "./draft.ts";
import { placed } from "./readable.ts";
import { dropUpload, runUpload, type Upload } from "./uploads.ts";

interface AttachmentsProps {
  draft: string;
  files: Attachment[];
  uploads: Upload[];
  /** Undefined until it is known. */
  fileTools: boolean | undefined;
}

/** A draft's files, with all that a person should know of each before they send it. */
export function Attachments({ draft, files, uploads, fileTools }: AttachmentsProps): ReactNode {
  if (files.length + uploads.length === 0) return null;
  const drop = (id: string): void =>
    changeDraft(draft, (last) => ({ files: last.files.filter((file) => file.id !== id) }));
  return (
    <ul className="attachments" aria-label="Attachments" aria-live="polite">
      {placed(files).map(({ file: { id, filename }, fault }) => (
        <Item key={id} name={filename} tone={fault && "warn"} remove={() => drop(id)}>
          {fault && (
            <small>
              The assistant cannot be shown this: {fault}. {fileTools && "It can try to open it with its file tools."}
              {fileTools === false && "It has no file tools to open it with, so it will get only the name."}
            </small>
          )}
        </Item>
      ))}
      {uploads.map((one) => (
        <Item key={one.id} name={one.file.name} tone={one.error && "bad"} remove={() => dropUpload(one)}>
          {one.error ? (
            <>
              <small role="alert">Not uploaded. {forCustomer(one.error)?.message}</small>
              <button type="button" onClick={() => runUpload(one)}>
                Try again
              </button>
            </>
          ) : (
            <progress aria-label={`Uploading ${one.file.name}`} value={one.share} />
          )}
        </Item>
      ))}
    </ul>
  );
}

interface ItemProps {
  name: string;
  tone: string | undefined;
  remove(): void;
  children: ReactNode;
}

function Item({ name, tone = "", remove, children }: ItemProps): ReactNode {
  return (
    <li className={`chip ${tone}`}>
      <div>
        <span>{visible(name)}</span>
        {children}
      </div>
      <button type="button" aria-label={`Remove ${name}`} onClick={remove}>
        ×
      </button>
    </li>
  );
}
