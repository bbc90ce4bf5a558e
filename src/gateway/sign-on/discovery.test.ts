import { expect, test } from "vitest";
import { issuer } from "../../config/auth.ts";
import { scopeFor } from "./discovery.ts";

const entry = {
  issuer: "https://id.test",
  jwks: "https://id.test/keys",
  audience: "a",
  claims: { tenant: "org", roles: "groups" },
};

test("the scope is what the issuer offers of profile, email and the claims, unless the config gives one", () => {
  const offered = ["openid", "phone", "groups", "profile"];
  expect(scopeFor(issuer.parse(entry), offered)).toBe("openid groups profile");
  expect(scopeFor(issuer.parse(entry))).toBe("openid profile");
  expect(scopeFor(issuer.parse({ ...entry, login: { clientId: "c", scope: "mine" } }), offered)).toBe("openid mine");
});
