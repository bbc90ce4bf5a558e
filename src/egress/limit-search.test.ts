import { expect, test } from "vitest";
import { limitSearch } from "./limit-search.ts";

const type = "web_search_20250305";
const sent = (asked, ...limits) => {
  const body = limitSearch({ model: "m", messages: [], tools: [{ type, ...asked }] }, limits);
  return typeof body === "string" ? body : body.tools[0];
};

test("a request that a shell wrote cannot get past an allowed list", () => {
  const limit = { allowed: ["a.test/blog"] };
  for (const allowed_domains of [undefined, null, [], "b.test", ["a.test", "b.test", 7, "*.test"]])
    expect(sent({ allowed_domains, blocked_domains: ["c.test"] }, limit)).toEqual({
      type,
      allowed_domains: limit.allowed,
    });
  for (const entry of ["b.test", "a.test/blog/../shop", "a.test/blog/%2e%2e/shop"])
    expect(sent({ allowed_domains: [entry] }, limit)).toContain("url_not_allowed");
  const twice = { model: "m", messages: [], tools: [{ type }, { type: "web_search_20260101" }] };
  expect(limitSearch(twice, [limit]).tools).toMatchObject(Array(2).fill({ allowed_domains: limit.allowed }));
});

test("blocked lists add up, and take out any allowed domain that they touch", () => {
  const limits = [{ blocked: ["ads.a.test"] }, { blocked: ["b.test"] }];
  expect(sent({ blocked_domains: ["c.test"] }, ...limits).blocked_domains).toEqual(["ads.a.test", "b.test", "c.test"]);
  expect(sent({ allowed_domains: ["a.test", "x.B.test", "c.test"] }, ...limits)).toEqual({
    type,
    allowed_domains: ["c.test"],
  });
});
