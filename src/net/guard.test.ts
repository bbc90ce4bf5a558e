import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { loopbackServer } from "../../test/support/loopback.ts";
import { addressGuard, checkAddresses, describeFetchError } from "./guard.ts";
import { hostOf, matchesHost, parseHostPattern } from "./hosts.ts";
import { isPublicAddress } from "./public-address.ts";

describe("as pure functions", () => {
  test.each([
    ...["127.0.0.1", "2130706433", "0x7f.1", "0", "10.1.2.3", "172.31.0.1", "192.168.0.1", "100.64.0.1", "169.254.1.1"],
    ...[
      "255.255.255.255",
      "[::1]",
      "[::]",
      "[::ffff:10.0.0.1]",
      "[64:ff9b::a00:1]",
      "[2002:a00:1::]",
      "[fd00::1]",
      "[fe80::1]",
    ],
  ])("%s is not public", (host) => {
    expect(isPublicAddress(hostOf(new URL(`http://${host}`)))).toBe(false);
  });

  test.each(["93.184.215.14", "172.32.0.1", "2606:4700::1"])("%s is public", (address) => {
    expect(isPublicAddress(address)).toBe(true);
  });

  test.each([
    ["*.example.com", "a.b.example.com", true],
    ["*.example.com", "example.com", false],
    ["*.example.com", "badexample.com", false],
    ["API.Example.com.", "api.example.com", true],
    ["bücher.example", "xn--bcher-kva.example", true],
    ["example.com:443", "example.com", true],
    ["example.com:80", "example.com", false],
    ["10.0.0.0/8", "10.9.9.9", true],
    ["10.0.0.0/8", "10.example.com", false],
    ["[::1]:443", "::1", true],
  ])("%s against %s on port 443: %s", (pattern, host, matches) => {
    expect(matchesHost([pattern], host, 443)).toBe(matches);
  });

  test.each(["https://example.com", "example.com/path", "a*.com", "10.0.0.0/33", ""])("%j is no pattern", (text) => {
    expect(parseHostPattern(text)).toBeUndefined();
  });

  test("one private address among a name's answers refuses it, unless the name or the address is listed", () => {
    const found = [{ address: "93.184.215.14" }, { address: "10.0.0.1" }];
    expect(() => checkAddresses([], "crm.example", 443, found)).toThrow("privateHosts");
    for (const listed of ["crm.example", "10.0.0.0/8"])
      expect(() => checkAddresses([listed], "crm.example", 443, found)).not.toThrow();
  });
});

test("a private host is refused by name, by address and after a redirect, unless it is listed", async () => {
  const inner = await loopbackServer((_, response) => response.end("inner"));
  const outer = await loopbackServer((_, response) => response.writeHead(302, { location: inner.url }).end());
  const get = (privateHosts, url) =>
    addressGuard(privateHosts)
      .fetch(url)
      .then((answer) => answer.text(), describeFetchError);

  expect(await get([], inner.url)).toContain("not a public address");
  expect(await get([], `http://localhost:${inner.port}`)).toContain("not a public address");
  expect(await get([`127.0.0.1:${outer.port}`], outer.url)).toContain("not a public address");
  expect([outer.requests.length, inner.requests.length]).toEqual([1, 0]);
  expect(await get(["127.0.0.1"], outer.url)).toBe("inner");
  expect(await get(["localhost"], `http://localhost:${inner.port}`)).toBe("inner");
});

test("an answer is limited by its size once it is unpacked", async () => {
  const packed = gzipSync(Buffer.alloc(40 * 2 ** 20));
  const { url } = await loopbackServer((_, response) =>
    response.writeHead(200, { "content-encoding": "gzip" }).end(packed),
  );
  await expect((await addressGuard(["127.0.0.1"]).fetch(url)).text()).rejects.toThrow("over 32 MiB");
});
