// Connects a user's account by OAuth. The service sends them back to the client's own page, which finishes with their key. A
// callback that needed no key could be handed to somebody else, whose token would then be stored for the one who began.
import { randomBytes } from "node:crypto";
import { z } from "@hono/zod-openapi";
import type { OAuth, Service } from "../../config/services.ts";
import { tokenCipher } from "../../db/cipher.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { describeFetchError } from "../../net/guard.ts";
import { authorizationUrl, clientOf, refreshOf, requestTokens, TokenRefused } from "../../tenants/oauth.ts";
import { storeCredential } from "../../tenants/store-credential.ts";
import { anyUser } from "../access.ts";
import type { Collection } from "../collection.ts";
import { jsonBody } from "../json-body.ts";
import { post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { reference, text } from "../wire/fields.ts";

const PATH = "/v1/vaults/me/authorizations";
const VALID_MS = 30 * 60_000;

const redirectUri = text(2048).refine(
  URL.canParse,
  "Give the whole URL of your page, as it is registered with the service.",
);

/** What `state` holds. It is encrypted for its user, so nothing is stored until they come back. */
type Begun = [service: string, redirect_uri: string, verifier: string, until: number];

export function authorizationRoutes({ catalog, cipher, secret }: Services, own: Collection<"credential">): Route[] {
  const states = tokenCipher(secret, "cipher");
  const ownerOf = ({ tenant, user }: Principal): string => JSON.stringify(["authorization", tenant, user]);

  const serviceNamed = (name: string): Service & { oauth: OAuth } => {
    const service = catalog.services.find((each) => each.name === name);
    if (service?.oauth) return { ...service, oauth: service.oauth };
    throw new Refusal(
      "not_found",
      `There is no service ${JSON.stringify(name)} with OAuth. GET /v1/me lists the services.`,
    );
  };

  const open = (principal: Principal, state: string): Begun => {
    try {
      const begun: Begun = JSON.parse(states.open(ownerOf(principal), state));
      if (Date.now() < begun[3]) return begun;
    } catch {}
    throw new Refusal(
      "invalid",
      `state: This user did not begin this authorization in the last ${VALID_MS / 60_000} minutes. Begin again.`,
    );
  };

  const begin = post(
    {
      path: PATH,
      access: anyUser,
      summary: "Begin to connect a service by OAuth",
      body: jsonBody(z.strictObject({ service: reference, redirect_uri: redirectUri })),
      response: z.object({ authorization_url: z.string().describe("Send the user's browser here.") }),
    },
    async ({ principal, body: { service, redirect_uri } }) => {
      const verifier = randomBytes(32).toString("base64url");
      const begun: Begun = [service, redirect_uri, verifier, Date.now() + VALID_MS];
      const state = states.seal(ownerOf(principal), JSON.stringify(begun));
      return { authorization_url: authorizationUrl(serviceNamed(service).oauth, { redirect_uri, state, verifier }) };
    },
  );

  const complete = post(
    {
      path: `${PATH}/complete`,
      access: anyUser,
      summary: "Finish connecting, with the code and state that the service sent to redirect_uri",
      body: jsonBody(z.strictObject({ code: text(16_384).min(1), state: text(16_384) })),
      response: own.one.response,
      async prepare({ principal, body: { code, state } }) {
        const [name, redirect_uri, code_verifier] = open(principal, state);
        const service = serviceNamed(name);
        const grant = { grant_type: "authorization_code", code, redirect_uri, code_verifier };
        const tokens = await requestTokens(clientOf(service.oauth), grant).catch((error: unknown) => {
          const kind = error instanceof TokenRefused && error.status < 500 ? "invalid" : "unavailable";
          throw new Refusal(kind, `${name} was not connected: ${describeFetchError(error)}. Begin again.`);
        });
        return { service, tokens };
      },
    },
    async ({ tx, principal, prepared: { service, tokens } }) => {
      const { expires_at, ...secrets } = tokens;
      const refresh = secrets.refresh_token ? refreshOf(service.oauth) : null;
      const { name, url } = service;
      const body = {
        display_name: name,
        metadata: {},
        type: "mcp_oauth",
        url,
        expires_at,
        refresh,
        service: name,
      } as const;
      return own.changed(
        tx,
        principal,
        await storeCredential(tx, cipher, principal, undefined, body, secrets),
        "created",
      );
    },
  );
  return [begin, complete];
}
