import { hostOf, matchesHost } from "../net/hosts.ts";

/** Whether a provider's `url` is on this machine, and so one that a test has started. */
export function isLoopback(url: unknown): boolean {
  if (typeof url !== "string" || !URL.canParse(url)) return false;
  return matchesHost(["localhost", "127.0.0.0/8", "::1"], hostOf(new URL(url)), 0);
}
