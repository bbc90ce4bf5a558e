import { z } from "zod";
import { chosen, duration, either, expected, filledText, httpUrl, type Keys, oneOf, section } from "./fields.ts";

export interface AuthConfig {
  issuer: string;
  /** The URL of the issuer's public keys. */
  jwks: string;
  audience: string;
  /**
   * Which claim holds what. A name with dots may also reach into an object. Without `tenant`, every token is granted all of
   * `tenants`. Of roles that are listed by organisation, those of `organization` hold in the token's tenant.
   */
  claims: { tenant?: string; user?: string; roles?: string; organization?: string };
  /** The tenants that it may speak for. Default: any that its tokens name. */
  tenants?: readonly string[] | "all";
  /** The id of your own organisation at the issuer. Roles that are listed under it hold in every tenant of a token. */
  staffOrganization?: string;
  /** Put before the ids of its users, such as "staff:". No other issuer may then name a user that way. */
  userPrefix?: string;
  /** Default: every RSA, elliptic-curve and Edwards-curve signature. */
  algorithms?: readonly (typeof ALGORITHMS)[number][];
  /** Lets people sign in to the console through this issuer. Needs the package openid-client. */
  login?: LoginConfig;
}

export interface LoginConfig {
  clientId: string;
  /** A public client has none. */
  clientSecret?: string | undefined;
  /** The button says "Sign in with" this. Default: the issuer's host. */
  label?: string;
  /** Default: `openid`, and those that the issuer offers of `profile`, `email` and the names in `claims`. */
  scope?: string;
  /** How long a sign-in lasts, such as "1h". Default: as long as the issuer's ID token, and 24 hours at most. */
  lifetime?: string;
}

const ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"] as const;

export const TENANT_ID = /^[A-Za-z0-9][\w-]{0,63}$/;

const tenants = either(
  z
    .array(
      filledText("a tenant's id").regex(TENANT_ID, 'is not a tenant\'s id. For every tenant, write tenants: "all".'),
      {
        error: expected('a list of tenants\' ids, or "all"'),
      },
    )
    .min(1, "is empty. List a tenant, or take the issuer out."),
  oneOf(["all"], "a list of tenants' ids"),
);

const login = section("an object such as { clientId, clientSecret }", {
  clientId: filledText("the id that the issuer gave the console"),
  clientSecret: filledText("the client's secret, or leave it out for a public client").optional(),
  label: filledText("what people call the issuer").optional(),
  scope: filledText('scopes separated by spaces, such as "openid profile groups"').optional(),
  lifetime: duration("1m", "24h").optional(),
} satisfies Keys<LoginConfig>);

export const issuer = section("an object with issuer, jwks, audience and claims", {
  issuer: filledText("the issuer, exactly as its tokens give it"),
  jwks: httpUrl("the URL of the issuer's keys"),
  audience: filledText("the audience that tokens for this server name"),
  claims: section('an object such as { tenant: "org_id", user: "sub", roles: "roles" }', {
    tenant: filledText("the claim that holds the tenant's id").optional(),
    user: filledText("the claim that holds the user's id").default("sub"),
    roles: filledText("the claim that holds the roles").optional(),
    organization: filledText("the claim that holds the id of the user's own organisation").optional(),
  }),
  tenants: tenants.optional(),
  staffOrganization: filledText("the id of your own organisation at the issuer, as text").optional(),
  userPrefix: filledText('a prefix such as "staff:"')
    .regex(/^[!-~]{1,32}$/, 'is not usable. Give up to 32 ASCII characters with no space, such as "staff:".')
    .default(""),
  algorithms: z.array(oneOf(ALGORITHMS), { error: expected("a list of algorithms") }).default([...ALGORITHMS]),
  login: login.optional(),
} satisfies Keys<AuthConfig>)
  .refine((each) => each.claims.tenant || each.tenants, {
    path: ["claims", "tenant"],
    error: `is missing. Give the claim that holds the tenant's id or, to grant every token the same tenants, give "tenants".`,
  })
  .refine((each) => !each.login || httpUrl("").safeParse(each.issuer).success, {
    path: ["issuer"],
    error: "is not an http or https URL, which login needs. Give the URL that the issuer's tokens name.",
  });

export type CheckedLogin = z.output<typeof login>;
export type CheckedIssuer = z.output<typeof issuer>;

const issuers = z.array(issuer).superRefine((all, context) => {
  for (const [index, each] of all.entries()) {
    const first = all.findIndex((other) => other.issuer === each.issuer && other.audience === each.audience);
    const message = `has the issuer and audience of auth[${first}], so a token would fit both. Merge them, or give each its own audience.`;
    if (first < index) context.addIssue({ code: "custom", path: [index], message });
  }
});

/** Gives a list, or undefined if there is no issuer. */
export const auth = chosen<CheckedIssuer[]>((value) =>
  Array.isArray(value) ? issuers : issuer.transform((one) => [one]),
).transform((all) => (all.length > 0 ? all : undefined));
