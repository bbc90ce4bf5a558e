import type { ReactNode } from "react";
import { post } from "../api/client.ts";
import type { Approval } from "../api/types.ts";
import { ActionButton } from "../parts/form.tsx";

/** For whoever asked. `name` is the tool's. */
export function Withdraw({ id, name, done }: { id: string; name: string; done?(closed: Approval): void }): ReactNode {
  const withdraw = async (): Promise<void> => {
    const closed = await post<Approval>(`approvals/${id}/withdraw`);
    done?.(closed);
  };
  return (
    <ActionButton sure={`Withdraw your request for ${name}?`} act={withdraw}>
      Withdraw
    </ActionButton>
  );
}
