// A trip to another site's OAuth page and back, to sign in or to connect an account. Both end at the console's bare address.

const TRIP = "tenantry-trip";

export type Purpose = { for: "account" } | { for: "sign-in"; attempt: string; unasked: boolean };

export const returnAddress = (): string => location.origin + location.pathname;

export function leaveFor(url: string, purpose: Purpose): void {
  sessionStorage.setItem(TRIP, JSON.stringify({ purpose, from: location.search + location.hash }));
  location.assign(url);
}

/** Takes the answer out of the address, and puts back the one that the tab left from. */
function takeAnswer(): { answer: URLSearchParams; purpose: Purpose | undefined } | undefined {
  const answer = new URLSearchParams(location.search);
  if (!answer.has("code") && !answer.has("error")) return undefined;
  const { purpose, from = "" } = JSON.parse(sessionStorage.getItem(TRIP) ?? "{}");
  sessionStorage.removeItem(TRIP);
  history.replaceState(null, "", returnAddress() + from);
  return { answer, purpose };
}

/** What this load of the page came back with. It has no `purpose` if this tab never left. */
export const returned = takeAnswer();
