import { expect, test } from "vitest";
import { issuer as schema } from "../../config/auth.ts";
import { principalIn } from "../../tenants/reach.ts";
import { identityFrom, pickClaims } from "./claims.ts";

const ZITADEL = "urn:zitadel:iam:org:project:roles";
const HOME = "urn:zitadel:iam:user:resourceowner:id";

const issuerWith = (claims: object, more = {}) =>
  schema.parse({ issuer: "https://id.test", jwks: "https://id.test/keys", audience: "a", claims, ...more });

/** The roles in acme and in globex. Undefined where the tenant is not granted. */
function rolesBy(claims: object, payload: object, more = {}) {
  const issuer = issuerWith({ tenant: "org", roles: "roles", ...claims }, more);
  const { reach } = identityFrom(pickClaims(issuer, { sub: "ann", org: "acme", ...payload }), issuer, [issuer]);
  return ["acme", "globex"].map((tenant) => principalIn(reach, tenant)?.roles);
}

test.each([
  ["Zitadel", ZITADEL, { [ZITADEL]: { manager: { acme: "acme.test" } } }],
  ["Zitadel, in a list", ZITADEL, { [ZITADEL]: [{ manager: { acme: "acme.test" } }] }],
  ["Keycloak's realm", "realm_access.roles", { realm_access: { roles: ["manager"] } }],
  ["Keycloak's client", "resource_access.my.app.roles", { resource_access: { "my.app": { roles: ["manager"] } } }],
  ["Auth0", "https://app.test/roles", { "https://app.test/roles": ["manager"] }],
  ["Auth0, nested", "https://app.test/meta.roles", { "https://app.test/meta": { roles: ["manager"] } }],
  ["Entra and Okta", "roles", { roles: ["manager"] }],
  ["Cognito", "cognito:groups", { "cognito:groups": ["manager"] }],
  ["Clerk", "o.rol", { o: { id: "acme", rol: "manager" } }],
  ["WorkOS", "role", { role: "manager" }],
  ["an object that names no organisation", "roles", { roles: { manager: {} } }],
])("roles are read as written by %s", (_, roles, payload) => {
  expect(rolesBy({ roles }, payload)).toEqual([["manager"], undefined]);
});

test.each([null, undefined, "", [], {}])("roles of %j are none", (roles) => {
  expect(rolesBy({}, { roles })[0]).toEqual([]);
  expect(rolesBy({ roles: "realm.roles" }, { realm: null })[0]).toEqual([]);
});

test.each([7, true, [7], { admin: false }, { admin: null }, { acme: { groups: ["admin"] } }])(
  "roles of %j are refused, naming the claim",
  (roles) => expect(() => rolesBy({}, { roles })).toThrow('claim "roles"'),
);

test("a role that is listed by organisation holds only there, and grants no tenant", () => {
  const roles = { admin: { globex: "acme" }, manager: { acme: "acme.test", globex: "globex.test" } };
  expect(rolesBy({}, { roles })).toEqual([["manager"], undefined]);
  expect(rolesBy({}, { roles, org: ["acme", "globex"] })).toEqual([["manager"], ["admin", "manager"]]);
  expect(rolesBy({}, { roles: { acme: ["manager"], globex: ["admin"] } })).toEqual([["manager"], undefined]);
  expect(rolesBy({ tenant: undefined }, { roles }, { tenants: ["acme"] })).toEqual([["manager"], undefined]);
});

test("the roles of the staff's organisation hold in every tenant of the token, and those of a user's own do not", () => {
  const payload = { [HOME]: "456", roles: { manager: { 123: "us.test" }, admin: { 456: "them.test" } } };
  const everywhere = { tenants: "all", staffOrganization: "123" };
  expect(rolesBy({ tenant: undefined, organization: HOME }, payload, everywhere)).toEqual([["manager"], ["manager"]]);
});

test.each([
  ["its only organisation", {}, { roles: { manager: { 123: "a" } } }, ["manager"]],
  [
    "its user's own",
    { organization: HOME },
    { [HOME]: 123, roles: { manager: { 123: "a" }, admin: { 4: "b" } } },
    ["manager"],
  ],
  ["none of two", {}, { roles: { manager: { 123: "a" }, admin: { 456: "b" } } }, undefined],
  ["none but its user's own", { organization: HOME }, { [HOME]: 456, roles: { manager: { 123: "a" } } }, undefined],
  ["none with another number", {}, { org: "456", roles: { manager: { 123: "a" } } }, undefined],
  ["none for two tenants", {}, { org: ["acme", "globex"], roles: { manager: { 123: "a" } } }, undefined],
  ["none that is named as a tenant", {}, { roles: { initech: ["admin"] } }, undefined],
])("an organisation that is no tenant stands for the token's: %s", (_, claims, payload, roles) => {
  const issuer = issuerWith({ tenant: "org", roles: "roles", ...claims });
  const { ofOwn } = identityFrom(pickClaims(issuer, { sub: "ann", org: "acme", ...payload }), issuer, [issuer]);
  expect(ofOwn?.grant).toEqual(roles && { tenants: ["acme"], roles });
});

test("the roles claim can be the tenant claim too, and so can an object of organisations", () => {
  expect(rolesBy({ tenant: "roles" }, { roles: { acme: { globex: "globex.test" } } })).toEqual([undefined, ["acme"]]);
  expect(rolesBy({}, { org: { acme: { id: "1" }, globex: {} } })).toEqual([[], []]);
  expect(() => rolesBy({}, { org: { acme: "a field of one organisation" } })).toThrow('claim "org"');
});

test("no word in a token means every tenant, and a missing claim does not fall back on the config's list", () => {
  for (const org of ["all", "*", ["all"]])
    expect(rolesBy({}, { org }, { tenants: "all" })).toEqual([undefined, undefined]);
  expect(() => rolesBy({}, { org: null }, { tenants: ["acme"] })).toThrow('claim "org"');
});

test("a user id belongs to the issuer with the longest prefix that it starts with", () => {
  const issuers = ["", "s:", "s:eu:"].map((userPrefix) =>
    issuerWith({ tenant: "org" }, userPrefix ? { userPrefix } : {}),
  );
  const userOf = (index: number, user: string) =>
    identityFrom({ tenant: "acme", user }, issuers[index], issuers).reach.user;
  expect([userOf(0, "ann"), userOf(1, "ann"), userOf(2, "ann")]).toEqual(["ann", "s:ann", "s:eu:ann"]);
  expect(() => userOf(0, "s:ann")).toThrow("another identity provider");
  expect(() => userOf(1, "eu:ann")).toThrow("another identity provider");
});
