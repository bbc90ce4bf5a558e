import { type ReactNode, useId, useRef, useState } from "react";
import type { Me } from "../api/me.ts";
import { addressIn } from "../api/tenant.ts";
import { shown } from "../format.ts";

type Tenant = NonNullable<Me["tenants"]>[number];

const MAX_SHOWN = 50;
/** `/v1/me` lists no more than this. */
const MAX_LISTED = 1000;

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const folded = (text: string): string =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().toUpperCase().trim();

/** For a person who is granted several tenants. Each is a link, which loads the console afresh there. */
export function TenantSwitch({ me, page }: { me: Me; page: string }): ReactNode {
  const { tenant, tenants = [] } = me;
  const dialog = useRef<HTMLDialogElement>(null);
  const title = useId();
  const [typed, type] = useState<string>();
  if (!tenant || tenants.length < 2) return null;

  const sought = folded(typed ?? "");
  const isExact = ({ id, name }: Tenant): number => Number([id, name].map(folded).includes(sought));
  const matches = (typed === undefined ? [] : tenants)
    .filter(({ id, name }) => folded(`${name} ${id}`).includes(sought))
    .sort((one, other) => isExact(other) - isExact(one) || byName(one.name, other.name));
  // With fewer roles there, they may not have this page.
  const addressOf = ({ id, roles }: Tenant): string =>
    addressIn(id, me.roles.every((role) => roles.includes(role)) ? `#/${page}` : "#/");
  const open = (): void => {
    type("");
    dialog.current?.showModal();
  };
  return (
    <div className="tenant-switch">
      <button type="button" aria-haspopup="dialog" onClick={open}>
        <small>Tenant</small> <bdi>{shown(tenant.name)}</bdi>
      </button>
      <dialog ref={dialog} className="card" aria-labelledby={title} onClose={() => type(undefined)}>
        <form
          className="stack"
          onSubmit={(event) => {
            event.preventDefault();
            event.currentTarget.querySelector("a")?.click();
          }}
        >
          <h2 id={title}>Switch tenant</h2>
          <input
            type="search"
            aria-label="Find a tenant by name or id"
            placeholder="Find by name or id"
            autoComplete="off"
            dir="auto"
            value={typed ?? ""}
            onChange={({ target }) => type(target.value)}
          />
          <nav className="links" aria-label="Tenants">
            {matches.slice(0, MAX_SHOWN).map((each) => (
              <a
                key={each.id}
                href={addressOf(each)}
                aria-current={each.id === tenant.id}
                onClick={() => dialog.current?.close()}
              >
                <bdi>{shown(each.name)}</bdi> <small>{each.id}</small>
              </a>
            ))}
            {sought && tenants.length === MAX_LISTED && !matches.some(isExact) && (
              <a href={addressIn(String(typed).trim(), "#/")}>Not every tenant is listed. Open the one with this id.</a>
            )}
          </nav>
          <div className="row spread">
            <small role="status">{summaryOf(matches.length)}</small>
            <button type="button" onClick={() => dialog.current?.close()}>
              Close
            </button>
          </div>
        </form>
      </dialog>
    </div>
  );
}

function summaryOf(count: number): string {
  if (count > MAX_SHOWN) return `${MAX_SHOWN} of ${count}. Type to find the rest.`;
  return count === 0 ? "None matches." : `${count} found`;
}
