import { type ReactNode, useState } from "react";
import { finishConnecting } from "./accounts/oauth.ts";
import { get } from "./api/client.ts";
import { changePerson, credential } from "./api/credential.ts";
import { useStore } from "./api/store.ts";
import { currentTenant, settleTenant } from "./api/tenant.ts";
import type { Me } from "./api/types.ts";
import { useLoad } from "./api/use-data.ts";
import { Busy } from "./parts/busy.tsx";
import { MeContext } from "./parts/me.ts";
import { followHistory, usePath } from "./parts/place.ts";
import { Loaded, Problem } from "./parts/states.tsx";
import { keepFor } from "./parts/use-kept.ts";
import { Shell } from "./shell.tsx";
import { SignIn, SignInCard } from "./sign-in.tsx";

export function App(): ReactNode {
  const { key, refusal } = useStore(credential);
  return key ? <SignedIn /> : <SignIn reason={refusal} />;
}

function SignedIn(): ReactNode {
  const path = usePath();
  const [unconnected, setUnconnected] = useState<{ error: Error; path: string }>();
  const me = useLoad("me", async () => {
    const found = await get<Me>("me");
    settleTenant(found);
    keepFor(JSON.stringify([found.tenants ? "*" : found.tenant?.id, found.user]));
    await finishConnecting().catch((error: Error) => setUnconnected({ error, path: location.hash.slice(2) }));
    followHistory();
    return found;
  });
  if (me.value)
    return (
      <MeContext value={me.value}>
        <Shell me={me.value} path={path} notice={unconnected?.path === path && <Problem error={unconnected.error} />} />
      </MeContext>
    );
  return (
    <SignInCard>
      <Busy />
      <Loaded data={me}>{() => null}</Loaded>
      {me.error && (
        <button type="button" onClick={changePerson}>
          Sign in as somebody else
        </button>
      )}
      {me.error && currentTenant() && <a href={location.pathname}>Go to your own start page</a>}
    </SignInCard>
  );
}
