import type { ReactNode } from "react";
import { post } from "../api/client.ts";
import type { Connectable } from "../api/types.ts";
import { shown } from "../format.ts";
import { ActionButton, Field, Form } from "../parts/form.tsx";
import { beginConnecting } from "./oauth.ts";

/** A button that leads to the service's sign-in, or else a field for a token. */
export function Connect({ to: { url, service, oauth }, stored }: { to: Connectable; stored?(): void }): ReactNode {
  if (service && oauth) return <ActionButton act={() => beginConnecting(service)}>Connect {service}</ActionButton>;
  const store = async (token: string, form: HTMLFormElement): Promise<void> => {
    await post("vaults/me/credentials", { auth: { type: "static_bearer", mcp_server_url: url, token } });
    form.reset();
    stored?.();
  };
  return (
    <Form submit="Save" act={(field, form) => store(field("token"), form)}>
      <Field label={`Your token for ${service ?? shown(url)}`} name="token" type="password" required />
    </Form>
  );
}
