import { BlockList, isIP } from "node:net";

/** A name as a URL parser leaves it: lower case, in punycode, an address in its usual form. Without brackets or a final dot. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$|\.$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}

type Matcher = (host: string, port: number) => boolean;

/** Reads `*`, `example.com`, `*.example.com`, an address or a range such as `10.0.0.0/8`. A host may end in `:port`. */
export function parseHostPattern(pattern: string): Matcher | undefined {
  if (pattern === "*") return () => true;
  const [, address = "", bits] = /^([^/]+)(?:\/(\d+))?$/.exec(pattern) ?? [];
  const family = isIP(address);
  if (family) {
    const length = family === 4 ? 32 : 128;
    if (Number(bits ?? 0) > length) return undefined;
    const range = new BlockList();
    range.addSubnet(address, Number(bits ?? length), family === 4 ? "ipv4" : "ipv6");
    return (host) => isIP(host) === family && range.check(host, family === 4 ? "ipv4" : "ipv6");
  }
  const [, wildcard, name, port] = /^(\*\.)?(\[[\da-f:.]+\]|[^\s/:*@?#\\]+)(?::(\d{1,5}))?$/i.exec(pattern) ?? [];
  if (!name || !URL.canParse(`http://${name}`)) return undefined;
  const wanted = hostOf(new URL(`http://${name}`));
  return (host, at) => (!port || Number(port) === at) && (wildcard ? host.endsWith(`.${wanted}`) : host === wanted);
}

export function matchesHost(patterns: readonly string[], host: string, port: number): boolean {
  return patterns.some((pattern) => parseHostPattern(pattern)?.(host, port));
}
