import type { ReactNode } from "react";
import { Frame, type ShellProps } from "../frame.tsx";
import { DisabledTools } from "./disabled-tools.tsx";
import { TenantAudit } from "./tenant-audit.tsx";
import { OneTenant, Tenants } from "./tenants.tsx";
import { Usage } from "./usage.tsx";

export function OperatorShell(props: ShellProps): ReactNode {
  const { me } = props;
  return (
    <Frame
      {...props}
      home="tenants"
      pages={{
        tenants: (id) => (id ? <OneTenant key={id} id={id} /> : <Tenants />),
        tools: () => <DisabledTools />,
        audit: (id) => <TenantAudit tenant={id} />,
        usage: () => <Usage me={me} />,
      }}
    />
  );
}
