import { type ReactNode, useState } from "react";
import { signIn } from "./api/credential.ts";
import { addressIn, currentTenant } from "./api/tenant.ts";
import { useLoad } from "./api/use-data.ts";
import { shown } from "./format.ts";
import logo from "./logo.svg";
import { ActionButton, Field, Form } from "./parts/form.tsx";
import { Problem } from "./parts/states.tsx";
import { dueStep, findWays, signInAt, signInByHost, type Ways } from "./sign-on/ways.ts";
import "./styles/sign-on.css";

export function SignInCard({ children }: { children: ReactNode }): ReactNode {
  return (
    <main className="sign-in card stack">
      <h1 className="brand">
        <img src={logo} alt="" /> Tenantry
      </h1>
      {children}
    </main>
  );
}

export function SignIn({ reason }: { reason: string | undefined }): ReactNode {
  const [due] = useState(dueStep);
  const step = useLoad("step", async () => due?.().then(() => true));
  const ways = useLoad("ways", findWays);
  // Only a key is asked for if the other ways cannot be found.
  if ((due && !step.value && !step.error) || (!ways.value && !ways.error))
    return (
      <SignInCard>
        <p role="status">{due ? "Signing you in…" : "Loading…"}</p>
      </SignInCard>
    );
  const { issuers = [], by_tenant, known } = ways.value ?? {};
  const hasOthers = issuers.length > 0 || by_tenant || known;
  return (
    <SignInCard>
      <Problem error={step.error ?? (reason ? new Error(reason) : undefined)} />
      <Problem error={ways.error} retry={ways.reload} />
      {ways.value && hasOthers && <OtherWays {...ways.value} />}
      <p>
        {hasOthers ? "Or sign" : "Sign"} in with an API key, or a token from your identity provider. It is kept only in
        this tab.
      </p>
      <Form submit="Sign in" act={async (field) => signInByKey(field("key"))}>
        <Field name="key" label="Key or token" type="password" required autoFocus={!hasOthers} />
      </Form>
    </SignInCard>
  );
}

function signInByKey(pasted: string): void {
  const key = pasted.replace(/^Bearer +/i, "");
  if (!/^[!-~]+$/.test(key)) throw new Error("Paste the key alone. It has no spaces or accents.");
  signIn(key);
}

function OtherWays({ issuers, by_tenant, known }: Ways): ReactNode {
  const tenant = currentTenant();
  return (
    <div className="ways stack">
      {known && (
        <button type="button" onClick={signInByHost}>
          Continue as <bdi>{shown(known.name ?? known.user ?? "")}</bdi>
        </button>
      )}
      {issuers.map(({ id, label }) => (
        <ActionButton key={id} act={() => signInAt(id)}>
          Sign in with {label}
        </ActionButton>
      ))}
      {by_tenant && (
        <>
          {tenant && issuers.length === 0 && (
            <p className="notice warn">That organisation has no single sign-on here. Check its id and letter case.</p>
          )}
          <Form submit="Find my sign-in" act={async (field) => openIn(field("tenant"))}>
            <Field name="tenant" label="Your organisation's id" defaultValue={tenant} autoCapitalize="none" required />
          </Form>
        </>
      )}
    </div>
  );
}

const openIn = (tenant: string): void => location.assign(addressIn(tenant, location.hash));
