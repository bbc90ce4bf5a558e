import type { ReactNode } from "react";
import { postIn } from "../api/client.ts";
import type { Approval } from "../api/types.ts";
import { ActionButton } from "../parts/form.tsx";

interface WithdrawProps {
  id: string;
  /** The tool's. */
  name: string;
  tenant?: string;
  done?(closed: Approval): void;
}

/** For whoever asked. */
export function Withdraw({ id, name, tenant, done }: WithdrawProps): ReactNode {
  const withdraw = async (): Promise<void> => {
    const closed = await postIn<Approval>(tenant, `approvals/${id}/withdraw`);
    done?.(closed);
  };
  return (
    <ActionButton sure={`Withdraw your request for ${name}?`} act={withdraw}>
      Withdraw
    </ActionButton>
  );
}
