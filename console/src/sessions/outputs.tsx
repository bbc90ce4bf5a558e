import type { ReactNode } from "react";
import { download, getAll } from "../api/client.ts";
import type { StoredFile } from "../api/types.ts";
import { useLoad } from "../api/use-data.ts";
import { bytes, visible } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { Problem } from "../parts/states.tsx";

/** The files that the agent has delivered. They are listed again when `version` changes. */
export function Outputs({ sessionId, version }: { sessionId: string; version: number | undefined }): ReactNode {
  const {
    value: files = [],
    error,
    reload,
  } = useLoad(`${sessionId} ${version}`, () =>
    getAll<StoredFile>(`files?limit=100&scope_id=${encodeURIComponent(sessionId)}`),
  );
  if (files.length === 0) return <Problem error={error} retry={reload} />;
  return (
    <section className="row" aria-label="Output files">
      {files.map(({ id, filename, size_bytes }) => (
        <ActionButton key={id} act={() => download(id)}>
          ↓ {visible(filename)} <small>{bytes(size_bytes)}</small>
        </ActionButton>
      ))}
    </section>
  );
}
