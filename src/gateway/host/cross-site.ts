export interface Provenance {
  /** The `Origin` and `Sec-Fetch-Site` headers, which a page can neither set nor remove. */
  origin: string | undefined;
  fetchSite: string | undefined;
  /** The host and port that the request was sent to. */
  host: string;
}

/**
 * Whether a page of an origin that is neither this one nor `listed` made a browser send the request. The method and the body
 * do not matter: a form posts text or files with no preflight, and even a GET can start a process or write to the audit log.
 */
export function isCrossSite({ origin, fetchSite, host }: Provenance, listed: readonly string[]): boolean {
  if (origin !== undefined && listed.includes(origin)) return false;
  // "same-site" is another subdomain or port, which gets even a SameSite cookie. "none" is the user's own doing, as a bookmark is.
  if (fetchSite !== undefined) return fetchSite !== "same-origin" && fetchSite !== "none";
  // Over plain HTTP a browser sends only Origin. The scheme is not compared, since a proxy in front may have ended TLS.
  return origin !== undefined && !(URL.canParse(origin) && new URL(origin).host === host);
}
