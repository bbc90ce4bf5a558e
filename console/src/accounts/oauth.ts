// The console's part in connecting a service: it leaves for the service's page, and finishes when that sends it back.
import { post } from "../api/client.ts";

const LEFT_FROM = "tenantry-connecting-from";

export async function beginConnecting(service: string): Promise<void> {
  const redirect_uri = location.origin + location.pathname;
  const begun = await post<{ authorization_url: string }>("vaults/me/authorizations", { service, redirect_uri });
  sessionStorage.setItem(LEFT_FROM, location.hash);
  location.assign(begun.authorization_url);
}

/** Does nothing unless this tab has just come back from a service. */
export async function finishConnecting(): Promise<void> {
  const [hash, answer] = [sessionStorage.getItem(LEFT_FROM), new URLSearchParams(location.search)];
  if (hash === null || !answer.has("state")) return;
  sessionStorage.removeItem(LEFT_FROM);
  history.replaceState(null, "", location.pathname + hash);
  const [code, state] = [answer.get("code"), answer.get("state")];
  if (!code) throw new Error(`The account was not connected. The service answered: ${answer.get("error")}.`);
  await post("vaults/me/authorizations/complete", { code, state });
}
