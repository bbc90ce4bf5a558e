import type { ReactNode } from "react";
import { Accounts } from "./accounts/accounts.tsx";
import { Agents } from "./admin/agents.tsx";
import { Allowances } from "./admin/allowances.tsx";
import { Audit } from "./admin/audit.tsx";
import { Grants } from "./admin/grants.tsx";
import { Keys } from "./admin/keys.tsx";
import { OperatorShell } from "./admin/operator-shell.tsx";
import { Outcomes } from "./admin/outcomes.tsx";
import { Usage } from "./admin/usage.tsx";
import type { Approval, Handoff } from "./api/types.ts";
import { type List, useList } from "./api/use-data.ts";
import { CardPage } from "./approvals/card-page.tsx";
import { Inbox } from "./approvals/inbox.tsx";
import { NewChat } from "./chat/new-chat.tsx";
import { OpenChat } from "./chat/open-chat.tsx";
import { Frame, type Pages, type ShellProps } from "./frame.tsx";
import { Desk } from "./handoffs/desk.tsx";
import { Queue } from "./handoffs/queue.tsx";
import { PageHead } from "./parts/states.tsx";
import { Sessions } from "./sessions/sessions.tsx";
import { Timeline } from "./sessions/timeline.tsx";

/** Each look counts against the tenant's rate, so a queue is watched closely only while it is open. */
const QUEUE_MS = { open: 2000, closed: 15_000 };

const countOf = ({ more }: List<unknown>, count = 0): string | undefined =>
  count > 0 ? `${count}${more ? "+" : ""}` : undefined;

export function Shell(props: ShellProps): ReactNode {
  return props.me.operator ? <OperatorShell {...props} /> : <TenantShell {...props} />;
}

function TenantShell(props: ShellProps): ReactNode {
  const { me, path } = props;
  const admin = me.roles.includes("admin");
  const home = me.roles.some((role) => role !== "admin") ? "approvals" : "chat";
  const everyMs = (page: string): number => ((path || home) === page ? QUEUE_MS.open : QUEUE_MS.closed);
  // Oldest first, so that a new request never moves the button that someone is about to press.
  const pending = useList<Approval>("approvals?status=pending&order=asc", everyMs("approvals"));
  const handoffs = useList<Handoff>(me.handoffs && "handoffs?status=waiting", everyMs("handoffs"));
  const pages: Pages = {
    chat: (id) => (id ? <OpenChat key={id} id={id} /> : <NewChat me={me} />),
    approvals: (id) => (id ? <CardPage key={id} id={id} me={me} /> : <Inbox me={me} pending={pending} />),
    ...(me.handoffs && {
      handoffs: (id) => (id ? <Desk key={id} id={id} changed={handoffs.reload} /> : <Queue waiting={handoffs} />),
    }),
    sessions: (id) => (id ? <Timeline key={id} id={id} /> : <Sessions me={me} />),
    grants: () => <Grants />,
    accounts: () => <Accounts me={me} />,
    ...(admin && {
      allowances: () => <Allowances />,
      outcomes: () => <Outcomes />,
      audit: () => <Audit />,
      usage: () => <Usage me={me} />,
      agents: () => <Agents />,
      keys: () => (
        <div className="page">
          <PageHead title="Keys" />
          <Keys tenant={me.tenant?.id ?? ""} />
        </div>
      ),
    }),
  };
  const counts = {
    approvals: countOf(pending, pending.value?.filter(({ can_decide }) => can_decide).length),
    handoffs: countOf(handoffs, handoffs.value?.length),
  };
  return <Frame {...props} home={home} pages={pages} counts={counts} />;
}
