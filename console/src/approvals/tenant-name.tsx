import type { ReactNode } from "react";
import type { Approval } from "../api/types.ts";
import { visible } from "../format.ts";
import { useMe } from "../parts/me.ts";

/** For someone who works for several. Two tenants can have one name, so the id goes with it. */
export function TenantName({ tenant: { id, name } }: Pick<Approval, "tenant">): ReactNode {
  const me = useMe();
  if (!me.tenants && id === me.tenant?.id) return null;
  return (
    <p className="tenant">
      <bdi>{visible(name)}</bdi> {name !== id && <small>{id}</small>}
    </p>
  );
}
