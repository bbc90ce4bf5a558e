// The domain lists of the web tools. An entry covers its host and all below it, and for a search may go on with a path.
import { domainToASCII } from "node:url";

const LABEL = "[a-z\\d_]([a-z\\d_-]*[a-z\\d_])?";
const HOST = new RegExp(`^${LABEL}(\\.${LABEL})+$`);

export interface DomainLists {
  allowed?: string[] | undefined;
  blocked?: string[] | undefined;
}

/** An entry with its host in lower case, and without a final slash. */
export function plainDomain(entry: string): string {
  return entry.replace(/^[^/]*/, (host) => host.toLowerCase()).replace(/\/$/, "");
}

/** What is wrong with an entry, with the remedy. */
export function whyNoDomain(entry: string, takesPath: boolean): string | undefined {
  const [host = "", ...path] = plainDomain(entry).split("/");
  const plain = 'provide a plain hostname like "example.com"';
  if (entry.length > 255) return `A domain may have 255 characters; ${plain}`;
  if (/^[^/]*[^ -~]/.test(entry) && domainToASCII(host))
    return `Only ASCII is supported; provide the Punycode form, "${domainToASCII(host)}"`;
  if (/^\[|(^|\.)(\d+|0x[\da-f]*)$/.test(host)) return `IP addresses are not supported; ${plain}`;
  if (!HOST.test(host))
    return `This is not a domain; ${plain}, with no scheme, port or wildcard. It covers its subdomains`;
  if (path.length > 0 && !takesPath) return `Only web_search takes a path; ${plain}`;
  if (/[^!-~]|[?#$,|^!]/.test(path.join("/")))
    return "A path may have only ASCII, with no space and none of ? # $ , | ^ !";
  return undefined;
}

/** Whether all that `inner` names lies within `outer`. */
export function covers(outer: string, inner: string): boolean {
  const [[host, path], [innerHost, innerPath]] = [partsOf(outer), partsOf(inner)];
  return `.${innerHost}`.endsWith(`.${host}`) && `${innerPath}/`.startsWith(`${path}/`);
}

/** The entry for what lies within both, if anything does. */
export function overlap(one: string, other: string): string | undefined {
  const [[host, path], [otherHost, otherPath]] = [partsOf(one), partsOf(other)];
  const both =
    (host.length > otherHost.length ? host : otherHost) + (path.length > otherPath.length ? path : otherPath);
  return covers(one, both) && covers(other, both) ? both : undefined;
}

/** `host` is as `hostOf` gives it. */
export function permits({ allowed, blocked }: DomainLists, host: string): boolean {
  const isIn = (list: readonly string[]): boolean => list.some((entry) => covers(entry, host.replace(/\.+$/, "")));
  return (!allowed || isIn(allowed)) && !(blocked && isIn(blocked));
}

function partsOf(entry: string): [host: string, path: string] {
  const [, host = "", path = ""] = /^([^/]*)(.*)$/s.exec(plainDomain(entry)) ?? [];
  return [host, path];
}
