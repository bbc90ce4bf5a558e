// With one return address for several issuers, a dishonest one could send a person on to another, and then be handed the code
// that came back (RFC 9700's mix-up). So each has an address of its own, which marks the answers that pass through it.
import type { CheckedIssuer } from "../../config/auth.ts";

const MARK = "via";

function pathOf({ issuer }: CheckedIssuer): string {
  const { host, pathname } = new URL(issuer);
  return `return/${host}${pathname.replace(/\/+$/, "")}`;
}

/** Where the issuer sends people back to, below the console's address. A lone issuer returns to the console itself. */
export function returnPathOf(own: CheckedIssuer, issuers: readonly CheckedIssuer[]): string {
  return issuers.some((other) => other.login && other.issuer !== own.issuer) ? pathOf(own) : "";
}

/** Leads from a return path to the console. It is relative, so it holds under any mount and can lead nowhere else. */
export function onwardFrom(returnPath: string, answer: URLSearchParams): string {
  const marked = new URLSearchParams(answer);
  marked.set(MARK, returnPath);
  return `${"../".repeat(returnPath.split("/").length - 1)}?${marked}`;
}

export const cameBy = (returnPath: string, answer: URLSearchParams): boolean => (answer.get(MARK) ?? "") === returnPath;
