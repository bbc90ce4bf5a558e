// With one return address, a dishonest issuer or connected service could send a person on to another issuer, and then be handed
// the code that came back (RFC 9700's mix-up). So each issuer has an address of its own, which marks the answers that pass through it.
import type { CheckedIssuer } from "../../config/auth.ts";

const MARK = "via";

/** Where the issuer sends people back to, below the console's address. */
export function returnPathOf({ issuer }: CheckedIssuer): string {
  const { host, pathname } = new URL(issuer);
  return `return/${host}${pathname.replace(/\/+$/, "")}`;
}

/** Leads from a return path to the console. It is relative, so it holds under any mount and can lead nowhere else. */
export function onwardFrom(returnPath: string, answer: URLSearchParams): string {
  const marked = new URLSearchParams(answer);
  marked.set(MARK, returnPath);
  return `${"../".repeat(returnPath.split("/").length - 1)}?${marked}`;
}

export const cameBy = (returnPath: string, answer: URLSearchParams): boolean => answer.get(MARK) === returnPath;
