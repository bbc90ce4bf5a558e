import { type ReactNode, useEffect, useRef, useState } from "react";
import { signOut } from "./api/credential.ts";
import type { Me } from "./api/types.ts";
import { shown } from "./format.ts";
import logo from "./logo.svg";
import { Busy } from "./parts/busy.tsx";
import { useScrollPlace } from "./parts/place.ts";
import { Empty } from "./parts/states.tsx";
import { TenantSwitch } from "./sign-on/tenant-switch.tsx";

export interface ShellProps {
  me: Me;
  path: string;
  /** Shown above every page. */
  notice?: ReactNode;
}

/** Each page by its name in the address, given the id that may follow it, and the part of that which may follow in turn. */
export type Pages = Record<string, (id: string | undefined, part: string | undefined) => ReactNode>;

interface FrameProps extends ShellProps {
  home: string;
  pages: Pages;
  /** How much waits on a page, by its name. */
  counts?: Record<string, string | undefined>;
}

const titleOf = (page: string): string => page.replace(/^./, (letter) => letter.toUpperCase());

export function Frame({ me, path, notice, home, pages, counts = {} }: FrameProps): ReactNode {
  const [name = home, id, part] = path.split("/").filter(Boolean);
  const exists = Object.hasOwn(pages, name);
  const main = useRef<HTMLElement>(null);
  useScrollPlace(main);
  return (
    <div className="shell">
      {/* The browser's history keeps this after a sign-out, so it never names a conversation. */}
      {exists && <title>{`${titleOf(name)} · Tenantry`}</title>}
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <aside>
        <span className="brand">
          <img src={logo} alt="" /> Tenantry
        </span>
        <TenantSwitch me={me} page={exists ? name : ""} />
        <nav className="pages" aria-label="Pages">
          {Object.keys(pages).map((page) => (
            <a key={page} href={`#/${page}`} aria-current={page === name ? "page" : undefined}>
              {titleOf(page)}
              {counts[page] && <span className="badge warn">{counts[page]}</span>}
            </a>
          ))}
        </nav>
        <footer>
          <span className="who">
            <bdi title={me.user ?? undefined}>{shown(me.name ?? me.user ?? "Operator")}</bdi>{" "}
            <small>{me.tenant?.name}</small>
          </span>
          <ThemeSwitch />
          <button type="button" onClick={signOut}>
            Sign out
          </button>
        </footer>
      </aside>
      <main tabIndex={-1} ref={main}>
        <Busy />
        {notice}
        {exists ? (
          pages[name]?.(id, part)
        ) : (
          <Empty title="There is no such page for you">
            <a href="#/">Go to the start</a>
          </Empty>
        )}
      </main>
    </div>
  );
}

function ThemeSwitch(): ReactNode {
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
    <button type="button" onClick={switchTheme}>
      {dark ? "Light" : "Dark"}
    </button>
  );
}
