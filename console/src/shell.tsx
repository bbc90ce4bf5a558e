import { type ReactNode, useEffect, useState } from "react";
import { Accounts } from "./accounts/accounts.tsx";
import { Agents } from "./admin/agents.tsx";
import { Allowances } from "./admin/allowances.tsx";
import { Audit } from "./admin/audit.tsx";
import { DisabledTools } from "./admin/disabled-tools.tsx";
import { Grants } from "./admin/grants.tsx";
import { Keys } from "./admin/keys.tsx";
import { Outcomes } from "./admin/outcomes.tsx";
import { OneTenant, Tenants } from "./admin/tenants.tsx";
import { Usage } from "./admin/usage.tsx";
import type { Approval, Me } from "./api/types.ts";
import { useList } from "./api/use-data.ts";
import { Inbox } from "./approvals/inbox.tsx";
import { NewChat, OpenChat } from "./chat/chat.tsx";
import logo from "./logo.svg";
import { Empty, PageHead } from "./parts/states.tsx";
import { Sessions } from "./sessions/sessions.tsx";
import { Timeline } from "./sessions/timeline.tsx";

/** Each look counts against the tenant's rate, so the inbox is watched closely only while it is open. */
const INBOX_MS = { open: 2000, closed: 15_000 };

interface ShellProps {
  me: Me;
  path: string;
  signOut(): void;
  /** Shown above every page. */
  notice?: ReactNode;
}

/** Each page by its name in the address, given the id that may follow it. */
type Pages = Record<string, (id: string | undefined) => ReactNode>;

export function Shell(props: ShellProps): ReactNode {
  const { me } = props;
  if (!me.operator) return <TenantShell {...props} />;
  return (
    <Frame
      {...props}
      home="tenants"
      pages={{
        tenants: (id) => (id ? <OneTenant key={id} id={id} /> : <Tenants />),
        tools: () => <DisabledTools />,
        usage: () => <Usage me={me} />,
      }}
    />
  );
}

function TenantShell(props: ShellProps): ReactNode {
  const { me, path } = props;
  const admin = me.roles.includes("admin");
  const home = me.roles.some((role) => role !== "admin") ? "approvals" : "chat";
  // Oldest first, so that a new request never moves the button that someone is about to press.
  const pending = useList<Approval>(
    "approvals?status=pending&order=asc",
    (path || home) === "approvals" ? INBOX_MS.open : INBOX_MS.closed,
  );
  const pages: Pages = {
    chat: (id) => (id ? <OpenChat id={id} /> : <NewChat me={me} />),
    approvals: () => <Inbox me={me} pending={pending} />,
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
  const waiting = pending.value?.filter(({ can_decide }) => can_decide).length;
  return (
    <Frame
      {...props}
      home={home}
      pages={pages}
      waiting={waiting ? `${waiting}${pending.more ? "+" : ""}` : undefined}
    />
  );
}

function Frame({
  me,
  path,
  signOut,
  notice,
  home,
  pages,
  waiting,
}: ShellProps & { home: string; pages: Pages; waiting?: string | undefined }): ReactNode {
  const [name = home, id] = path.split("/").filter(Boolean);
  const [theme, setTheme] = useState(() => localStorage.getItem("theme"));
  useEffect(() => {
    document.documentElement.className = theme ?? "";
  }, [theme]);
  const dark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const switchTheme = (): void => {
    localStorage.setItem("theme", dark ? "light" : "dark");
    setTheme(dark ? "light" : "dark");
  };
  return (
    <div className="shell">
      <button type="button" className="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to content
      </button>
      <aside>
        <span className="brand">
          <img src={logo} alt="" /> Tenantry
        </span>
        <nav className="pages" aria-label="Pages">
          {Object.keys(pages).map((page) => (
            <a key={page} href={`#/${page}`} aria-current={page === name ? "page" : undefined}>
              {page.replace(/^./, (letter) => letter.toUpperCase())}
              {page === "approvals" && waiting && <span className="badge warn">{waiting}</span>}
            </a>
          ))}
        </nav>
        <footer>
          <span className="who">
            {me.user ?? "Operator"} <small>{me.tenant?.name}</small>
          </span>
          <button type="button" onClick={switchTheme}>
            {dark ? "Light" : "Dark"}
          </button>
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        </footer>
      </aside>
      <main tabIndex={-1}>
        {notice}
        {Object.hasOwn(pages, name) ? (
          pages[name]?.(id)
        ) : (
          <Empty title="There is no such page for you">
            <a href="#/">Go to the start</a>
          </Empty>
        )}
      </main>
    </div>
  );
}
