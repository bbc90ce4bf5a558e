import type { ReactNode } from "react";
import { Connect } from "../accounts/connect.tsx";
import type { Approval, Connectable } from "../api/types.ts";
import { shown } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";

interface CredentialProps {
  approval: Approval;
  to: Connectable;
  deny(): Promise<unknown>;
}

/** For a call that waits for a credential, which only the user who made it can give, and only in its tenant. */
export function Credential({ approval: { tool, tenant, requested_by }, to, deny }: CredentialProps): ReactNode {
  const me = useMe();
  const theirs = me.user === requested_by;
  return (
    <div className="stack">
      <p>
        {tool} needs {theirs ? "your" : `${requested_by}'s`} own account at {shown(to.url)}. It goes on once that is
        connected.
      </p>
      {theirs &&
        (me.tenant?.id === tenant.id ? <Connect to={to} /> : <p>To connect it, switch to {shown(tenant.name)}.</p>)}
      <div className="row actions">
        <ActionButton act={deny}>Go on without it</ActionButton>
      </div>
    </div>
  );
}
