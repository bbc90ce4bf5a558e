import { type ReactNode, useEffect, useState } from "react";
import { finishConnecting } from "./accounts/oauth.ts";
import { credential, get, SIGNED_OUT } from "./api/client.ts";
import type { Me } from "./api/types.ts";
import { useLoad } from "./api/use-data.ts";
import { Loaded, Problem } from "./parts/states.tsx";
import { keepFor } from "./parts/use-kept.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

/** A link can sign in with `#key=…`. That part of an address is never sent to a server, and is taken out of it at once. */
export function takeKeyFromLink(): void {
  const [, key] = /^#key=([!-~]+)$/.exec(location.hash) ?? [];
  if (!key) return;
  credential.set(key);
  history.replaceState(null, "", "#/");
}

export function App(): ReactNode {
  const [path, setPath] = useState(location.hash.slice(2));
  const [key, setKey] = useState(credential.get);
  const [reason, setReason] = useState<string>();
  useEffect(() => {
    const moved = (): void => {
      takeKeyFromLink();
      setPath(location.hash.slice(2));
      setKey(credential.get());
    };
    const refused = (event: Event): void => {
      credential.clear();
      setKey(null);
      setReason((event as CustomEvent<string>).detail);
    };
    moved();
    addEventListener("hashchange", moved);
    addEventListener(SIGNED_OUT, refused);
    return () => {
      removeEventListener("hashchange", moved);
      removeEventListener(SIGNED_OUT, refused);
    };
  }, []);

  const signIn = (given: string): void => {
    credential.set(given);
    setKey(given);
  };
  const signOut = (): void => {
    sessionStorage.clear();
    setKey(null);
    setReason(undefined);
    location.hash = "#/";
  };
  return key ? <SignedIn key={key} path={path} signOut={signOut} /> : <SignIn reason={reason} signIn={signIn} />;
}

function SignedIn({ path, signOut }: { path: string; signOut(): void }): ReactNode {
  const [unconnected, setUnconnected] = useState<{ error: Error; hash: string }>();
  const me = useLoad("me", async () => {
    await finishConnecting().catch((error: Error) => setUnconnected({ error, hash: location.hash }));
    const found = await get<Me>("me");
    keepFor(JSON.stringify([found.tenant?.id, found.user]));
    return found;
  });
  if (me.value)
    return (
      <Shell
        me={me.value}
        path={path}
        signOut={signOut}
        notice={unconnected?.hash === location.hash && <Problem error={unconnected.error} />}
      />
    );
  return (
    <main className="sign-in stack">
      <Loaded data={me}>{() => null}</Loaded>
      {me.error && (
        <button type="button" onClick={signOut}>
          Use another key
        </button>
      )}
    </main>
  );
}
