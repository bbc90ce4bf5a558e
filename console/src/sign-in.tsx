import type { ReactNode } from "react";
import { signIn } from "./api/credential.ts";
import logo from "./logo.svg";
import { Field, Form } from "./parts/form.tsx";
import { Problem } from "./parts/states.tsx";

export function SignIn({ reason }: { reason: string | undefined }): ReactNode {
  const submit = async (field: (name: string) => string): Promise<void> => {
    const key = field("key").replace(/^Bearer +/i, "");
    if (!/^[!-~]+$/.test(key)) throw new Error("Paste the key alone. It has no spaces or accents.");
    signIn(key);
  };
  return (
    <main className="sign-in card stack">
      <h1 className="brand">
        <img src={logo} alt="" /> Tenantry
      </h1>
      <p>Sign in with an API key, or a token from your identity provider. It is kept only in this tab.</p>
      <Problem error={reason ? new Error(reason) : undefined} />
      <Form submit="Sign in" act={submit}>
        <Field name="key" label="Key or token" type="password" required autoFocus />
      </Form>
    </main>
  );
}
