import type { ReactNode } from "react";
import { postIn } from "../api/client.ts";
import type { Approval } from "../api/types.ts";
import { relative, rolesIn } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";
import { decide } from "./decide.ts";
import { Changes } from "./outcome.tsx";

interface SignaturesProps {
  approval: Approval;
  changed(approval: Approval): void;
}

/** Who has allowed an approval that waits, and what they changed. It belongs above the buttons. */
export function Signed({ approval, changed }: SignaturesProps): ReactNode {
  const [me, { decisions, people }] = [useMe(), approval];
  const hasSigned = decisions.some(({ user }) => user === me.user);
  const editor = decisions.find(({ edited }) => edited);
  return (
    decisions.length > 0 && (
      <div className="notice warn signed" role="status">
        <span>
          {editor && `${editor.user} edited this call, which voided earlier approvals. `}
          Allowed by {decisions.map(({ user }) => user).join(", ")}. It needs {people - decisions.length} more.
        </span>
        <Changes approval={approval} />
        {hasSigned && (
          <ActionButton
            sure="Deny this call after all?"
            act={async () => changed(await decide(approval, { result: "deny" }))}
          >
            Deny
          </ActionButton>
        )}
      </div>
    )
  );
}

/** Who can still allow it. */
export function Signatures({ approval, changed }: SignaturesProps): ReactNode {
  const me = useMe();
  const { id, tenant, by, roles, decisions, can_decide, escalates_at, escalates_to, escalated_at } = approval;
  const hasSigned = decisions.some(({ user }) => user === me.user);
  const reassign = async (field: (name: string) => string): Promise<void> =>
    changed(await postIn(tenant.id, `approvals/${id}/reassign`, { roles: rolesIn(field("roles")) }));
  return (
    <>
      {by && !hasSigned && (!can_decide || roles.length > 1) && (
        <small>This needs someone with the role {roles.join(" or ")} who did not ask for it.</small>
      )}
      {escalated_at && (
        <small>
          Escalated to {escalates_to.join(" or ")} {relative(escalated_at)}.
        </small>
      )}
      {escalates_at && (
        <small>
          Escalates to {escalates_to.join(" or ")} {relative(escalates_at)}.
        </small>
      )}
      {approval.can_reassign && (
        <details>
          <summary>Give it to other roles</summary>
          <Form submit="Reassign" act={reassign}>
            <Field name="roles" label="Roles" placeholder="director" required />
          </Form>
        </details>
      )}
    </>
  );
}
