// The console's part in connecting a service: it leaves for the service's page, and finishes when that sends it back.
import { post } from "../api/client.ts";
import { leaveFor, returnAddress, returned } from "../api/trip.ts";

export async function beginConnecting(service: string): Promise<void> {
  const body = { service, redirect_uri: returnAddress() };
  const begun = await post<{ authorization_url: string }>("vaults/me/authorizations", body);
  leaveFor(begun.authorization_url, { for: "account" });
}

/** Does nothing unless this tab has just come back from a service. */
export async function finishConnecting(): Promise<void> {
  if (returned?.purpose?.for !== "account") return;
  const { answer } = returned;
  // Only an identity provider's answer has this mark, and its code must never reach a service.
  if (answer.has("via"))
    throw new Error("The account was not connected: the service sent you to sign in elsewhere. Tell the operator.");
  const [code, state] = [answer.get("code"), answer.get("state")];
  if (!code) throw new Error(`The account was not connected. The service answered: ${answer.get("error")}.`);
  await post("vaults/me/authorizations/complete", { code, state });
}
