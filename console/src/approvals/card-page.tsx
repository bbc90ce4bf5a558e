import type { ReactNode } from "react";
import { ApiError } from "../api/errors.ts";
import { inboxChanges } from "../api/inbox-stream.ts";
import type { Approval } from "../api/types.ts";
import { useGet } from "../api/use-data.ts";
import { Empty, Loaded, PageHead } from "../parts/states.tsx";
import { Card } from "./card.tsx";
import { InboxOffline } from "./offline.tsx";

/** One request in any status, which is where a notice's link leads. Opening it only reads. */
export function CardPage({ id }: { id: string }): ReactNode {
  const approval = useGet<Approval>(`approvals/${encodeURIComponent(id)}?tenants=all`, inboxChanges);
  const status = approval.error instanceof ApiError && approval.error.status;
  return (
    <div className="page narrow">
      <PageHead title="Approval">
        <a className="button" href="#/approvals">
          All approvals
        </a>
      </PageHead>
      <InboxOffline />
      {status === 404 ? (
        <Empty title="This request is gone">
          Its conversation was deleted, or it belongs to an account that you are not signed in to.
        </Empty>
      ) : status === 403 ? (
        <Empty title="This request is not yours">{approval.error?.message}</Empty>
      ) : (
        <Loaded data={approval}>{(value) => <Card approval={value} decided={approval.reload} />}</Loaded>
      )}
    </div>
  );
}
