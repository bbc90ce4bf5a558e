import { expect, test } from "vitest";
import { overlap, permits, whyNoDomain } from "./domains.ts";

test.each([
  ["https://example.com", /no scheme/],
  ["example.com:443", /port/],
  ["*.example.com", /wildcard/],
  ["me@example.com", /not a domain/],
  ["-a.example.com", /not a domain/],
  ["example.com ", /not a domain/],
  ["intranet", /not a domain/],
  ["example.com/blog", /Only web_search/],
  ["0x7f.1", /IP addresses/],
  ["[::1]", /IP addresses/],
  ["Bücher.example", /"xn--bcher-kva.example"/],
  ["\u212Aey.example", /"key.example"/],
  [`${"a".repeat(255)}.com`, /255/],
])("web_fetch takes no %s", (entry, message) => {
  expect(whyNoDomain(entry, false)).toMatch(message);
});

test("only a search's entry may have a path, which is plain", () => {
  expect(whyNoDomain("A_b.Example.com/", false)).toBeUndefined();
  expect(whyNoDomain("example.com/Blog/2026", true)).toBeUndefined();
  expect(whyNoDomain("example.com/a?b", true)).toMatch(/A path/);
});

test("an entry covers its host and all below it, in any letter case and with any final dots", () => {
  const hosts = ["example.com", "a.b.example.com", "example.com..", "myexample.com", "example.com.test"];
  expect(hosts.filter((host) => permits({ allowed: ["Example.COM/"] }, host))).toEqual(hosts.slice(0, 3));
  expect(hosts.filter((host) => permits({ blocked: ["example.com"] }, host))).toEqual(hosts.slice(3));
  expect(permits({ allowed: ["www.example.com"] }, "example.com")).toBe(false);
});

test("two entries overlap in the longer host and the longer path", () => {
  expect(overlap("example.com/blog", "Docs.example.com")).toBe("docs.example.com/blog");
  expect(overlap("example.com/blog", "example.com/blogs")).toBeUndefined();
  expect(overlap("a.example.com", "b.example.com")).toBeUndefined();
});
