import type { ReactNode } from "react";
import { RateLimited } from "../api/errors.ts";
import { limitedUntil } from "../api/pace.ts";
import { useStore } from "../api/store.ts";
import type { Data } from "../api/use-data.ts";

export function Problem({ error, retry }: { error: Error | undefined; retry?: () => void }): ReactNode {
  // While a rate limit lasts, the page has one notice of it.
  if (useStore(limitedUntil) && error instanceof RateLimited) return null;
  return (
    error && (
      <div className="notice bad" role="alert">
        <span>{error.message}</span>
        {retry && (
          <button type="button" onClick={retry}>
            Try again
          </button>
        )}
      </div>
    )
  );
}

export const Offline = (): ReactNode =>
  !useStore(limitedUntil) && (
    <p className="notice warn" role="status">
      The connection dropped. Reconnecting…
    </p>
  );

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export const Loading = (): ReactNode => (
  <p className="empty loading" role="status">
    Loading…
  </p>
);

/** What was last loaded stays in view when a reload fails. */
export function Loaded<Value>({ data, children }: { data: Data<Value>; children(value: Value): ReactNode }): ReactNode {
  return (
    <>
      <Problem error={data.error} retry={data.reload} />
      {data.value === undefined ? !data.error && <Loading /> : children(data.value)}
    </>
  );
}

const TONES: Record<string, string> = {
  allowed: "good",
  allow: "good",
  done: "good",
  succeeded: "good",
  running: "live",
  rescheduling: "live",
  pending: "warn",
  waiting: "warn",
  ask: "warn",
  unknown: "warn",
  "may have happened": "warn",
  denied: "bad",
  deny: "bad",
  failed: "bad",
};

export const Badge = ({ children }: { children: string }): ReactNode => (
  <span className={`badge ${TONES[children] ?? ""}`}>{children}</span>
);

interface PageHeadProps {
  title: string;
  subtitle?: string | undefined;
  children?: ReactNode;
}

export function PageHead({ title, subtitle, children }: PageHeadProps): ReactNode {
  return (
    <header className="page-head">
      <hgroup>
        <h1>{title}</h1>
        {subtitle && <p className="aside subtitle">{subtitle}</p>}
      </hgroup>
      <div className="row">{children}</div>
    </header>
  );
}
