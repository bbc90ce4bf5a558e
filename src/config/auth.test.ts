import { expect, test } from "vitest";
import { authWarnings } from "./auth-warnings.ts";
import { checkConfig } from "./check.ts";

const entry = (name: string, more = {}) => ({
  issuer: `https://${name}.test`,
  jwks: `https://${name}.test/keys`,
  audience: "tenantry",
  claims: { tenant: "org" },
  ...more,
});
const checked = (auth: unknown) => checkConfig({ agents: {}, auth }).auth;
const warnings = (...issuers: object[]) => authWarnings(checked(issuers) ?? []);

test("an empty list is no issuer", () => expect(checked([])).toBeUndefined());

test.each([
  [entry("a", { claims: {} }), "auth.claims.tenant is missing"],
  [[entry("a"), entry("b", { audience: " " })], "auth[1].audience is blank"],
  [[entry("a"), entry("a")], "auth[1] has the issuer and audience of auth[0]"],
  [entry("a", { tenants: [] }), "auth.tenants is empty"],
  [entry("a", { tenants: ["*"] }), 'For every tenant, write tenants: "all"'],
  [entry("a", { tenants: "acme" }), "Or give a list of tenants' ids"],
  [entry("a", { login: {} }), "auth.login.clientId is missing"],
  [entry("a", { issuer: "a", login: { clientId: "c" } }), "auth.issuer is not an http or https URL"],
])("mistake %# names its key and remedy", (auth, message) => expect(() => checked(auth)).toThrow(message));

test("issuers that share a tenant draw a warning until a prefix keeps their users apart", () => {
  const acme = entry("a", { tenants: ["acme"] });
  expect(warnings(acme, entry("b", { tenants: ["globex"] }))).toEqual([]);
  expect(warnings(acme, { ...acme, audience: "other" })).toEqual([]);
  for (const tenants of ["all", ["globex", "acme"]])
    expect(warnings(acme, entry("b", { tenants }))).toEqual([expect.stringContaining("shares a tenant with auth[0]")]);
  expect(warnings(acme, entry("b", { tenants: "all", userPrefix: "staff:" }))).toEqual([]);
});
