import type { ReactNode } from "react";
import { withQuery } from "../api/client.ts";
import { useGet } from "../api/use-data.ts";
import { bytes } from "../format.ts";
import { Loaded } from "../parts/states.tsx";

interface Stored {
  storage_mb: number | null;
  used_bytes: number;
  left_bytes: number | null;
  by_kind: Record<string, number>;
}

/** What a tenant stores. Without `tenant`, the admin's own. */
export function Storage({ tenant }: { tenant?: string }): ReactNode {
  return (
    <section className="card stack">
      <h2>Storage</h2>
      <Loaded data={useGet<{ data: Stored[] }>(withQuery("storage", { tenant }))}>
        {({ data: [stored] }) => stored && <Use stored={stored} />}
      </Loaded>
    </section>
  );
}

function Use({ stored: { storage_mb, used_bytes, left_bytes, by_kind } }: { stored: Stored }): ReactNode {
  const max = (storage_mb ?? 0) * 2 ** 20;
  const kinds = Object.entries(by_kind).filter(([, size]) => size > 0);
  return (
    <>
      {storage_mb === null ? (
        <p>{bytes(used_bytes)} stored, with no quota</p>
      ) : (
        <label className="budget">
          <meter min={0} max={max} low={max * 0.8} high={max * 0.99} optimum={0} value={used_bytes} />
          <span>
            {bytes(used_bytes)} stored, of {storage_mb.toLocaleString()} MB
          </span>
        </label>
      )}
      {kinds.length > 0 && <small>{kinds.map(([kind, size]) => `${kind}: ${bytes(size)}`).join(", ")}</small>}
      {left_bytes === 0 && (
        <p className="notice bad">The quota is full. Delete files or sessions, or have the operator raise it.</p>
      )}
    </>
  );
}
