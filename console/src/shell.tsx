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
import { useInboxStream } from "./api/inbox-stream.ts";
import { CardPage } from "./approvals/card-page.tsx";
import { Inbox } from "./approvals/inbox.tsx";
import { NewChat } from "./chat/new-chat.tsx";
import { OpenChat } from "./chat/open-chat.tsx";
import { Frame, type Pages, type ShellProps } from "./frame.tsx";
import { Desk } from "./handoffs/desk.tsx";
import { Queue } from "./handoffs/queue.tsx";
import { PageHead } from "./parts/states.tsx";
import { SentRequest } from "./sessions/request.tsx";
import { Sessions } from "./sessions/sessions.tsx";
import { Timeline } from "./sessions/timeline.tsx";

const badge = (count: number): string | undefined => (count > 0 ? count.toLocaleString() : undefined);

export function Shell(props: ShellProps): ReactNode {
  return props.me.operator ? <OperatorShell {...props} /> : <TenantShell {...props} />;
}

function TenantShell(props: ShellProps): ReactNode {
  const { me } = props;
  const admin = me.roles.includes("admin");
  const home = me.roles.some((role) => role !== "admin") ? "approvals" : "chat";
  const waiting = useInboxStream();
  const pages: Pages = {
    chat: (id) => (id ? <OpenChat key={id} id={id} /> : <NewChat me={me} />),
    approvals: (id) => (id ? <CardPage key={id} id={id} /> : <Inbox />),
    ...(me.handoffs && {
      handoffs: (id) => (id ? <Desk key={id} id={id} /> : <Queue />),
    }),
    sessions(id, step) {
      if (!id) return <Sessions me={me} />;
      return step ? <SentRequest key={`${id}/${step}`} sessionId={id} step={step} /> : <Timeline key={id} id={id} />;
    },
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
  const counts = { approvals: badge(waiting.approvals), handoffs: badge(waiting.handoffs) };
  return <Frame {...props} home={home} pages={pages} counts={counts} />;
}
