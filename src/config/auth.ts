import { z } from "zod";
import { expected, filledText, httpUrl, type Keys, oneOf, section } from "./fields.ts";

export interface AuthConfig {
  issuer: string;
  /** The URL of the issuer's public keys. */
  jwks: string;
  audience: string;
  /** Which claim holds what. A name with dots may also reach into an object. */
  claims: { tenant: string; user?: string; roles?: string };
  /** Default: every RSA, elliptic-curve and Edwards-curve signature. */
  algorithms?: readonly (typeof ALGORITHMS)[number][];
}

const ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"] as const;

export const auth = section("an object with issuer, jwks, audience and claims", {
  issuer: filledText("the issuer, exactly as its tokens give it"),
  jwks: httpUrl("the URL of the issuer's keys"),
  audience: filledText("the audience that tokens for this server name"),
  claims: section('an object such as { tenant: "org_id", user: "sub", roles: "roles" }', {
    tenant: filledText("the claim that holds the tenant's id"),
    user: filledText("the claim that holds the user's id").default("sub"),
    roles: filledText("the claim that holds the roles").optional(),
  }),
  algorithms: z.array(oneOf(ALGORITHMS), { error: expected("a list of algorithms") }).default([...ALGORITHMS]),
} satisfies Keys<AuthConfig>);

export type CheckedAuth = z.output<typeof auth>;
