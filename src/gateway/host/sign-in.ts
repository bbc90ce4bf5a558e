import { z } from "zod";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { createTenant } from "../../tenants/tenants.ts";
import { inTime } from "../../tools/in-time.ts";
import type { Http } from "../context.ts";
import { displayName, id, roles, tenantId } from "../identity-fields.ts";
import type { Services } from "../services.ts";
import { findStanding, type SignIn, type Standing } from "../sign-ins.ts";
import { quote } from "../validate.ts";
import { isCrossSite } from "./cross-site.ts";

const answer = z.object({
  tenant: id.pipe(tenantId),
  user: id,
  roles: z.preprocess((value) => value ?? undefined, roles),
  name: displayName,
});

const EXPECTED: Record<string, string> = {
  tenant: 'tenant must be a whole number, or up to 64 of A-Z, a-z, 0-9, "_" and "-" that start with a letter or digit.',
  user: "user must be a whole number, or up to 256 characters with no control character and no space at either end.",
  roles: "roles must be a list of names.",
};

/** Signs a request in as whoever the host's `authenticate` says. That function gives undefined if the host knows nobody. */
export function hostSignIn(services: Services): ((http: Http) => Promise<SignIn | undefined>) | undefined {
  const { askHost, db, config, log } = services;
  if (!askHost) return undefined;

  const ask = async (http: Http): Promise<z.output<typeof answer> | undefined> => {
    try {
      const given = await inTime(() => askHost(http.env.incoming));
      return given ? checked(given) : undefined;
    } catch (thrown) {
      const err = typeof thrown === "string" ? new Error(thrown) : thrown;
      log.error({ err, request_id: http.var.requestId }, "authenticate failed, so the request was refused");
      throw new Refusal(
        "unavailable",
        "Your sign-in could not be checked. Try again; the server's log has the cause under this request id.",
      );
    }
  };

  return async (http) => {
    const first = await ask(http);
    if (!first) return undefined;
    refuseCrossSite(http, config.cors);
    const { name, ...who } = first;
    const principal: Principal = { ...who, signedIn: "host" };
    const stillHolds = async (): Promise<boolean> => {
      const now = await ask(http).catch(() => undefined);
      return now?.tenant === who.tenant && now.user === who.user && who.roles.every((role) => now.roles.includes(role));
    };
    const standing = (await findStanding(db.queries, principal)) ?? (await addTenantOf(services, principal));
    return { ...standing, principal, name, stillHolds, expiresAt: Number.POSITIVE_INFINITY };
  };
}

/** The error names fields and no values, since the answer may be the host's whole record of a user. */
function checked(given: unknown): z.output<typeof answer> {
  const { data, error } = answer.safeParse(given);
  if (data) return data;
  const faults = error.issues.map(
    ({ path }) => EXPECTED[String(path[0])] ?? "Give { tenant, user, roles }, or nothing.",
  );
  throw new Error(`Its answer is unusable. ${[...new Set(faults)].join(" ")}`);
}

function refuseCrossSite({ req }: Http, listed: readonly string[]): void {
  const [origin, fetchSite] = [req.header("origin"), req.header("sec-fetch-site")];
  if (!isCrossSite({ origin, fetchSite, host: new URL(req.url).host }, listed)) return;
  throw new Refusal(
    "forbidden",
    `A page of ${origin ? quote(origin) : "another site"} may not use your sign-in here. If it should, the operator can list its origin in the config's "cors".`,
  );
}

/** The host is the operator's own code, so its word is enough to create a tenant. */
async function addTenantOf({ db, audit }: Services, principal: Principal): Promise<Standing> {
  const { tenant } = principal;
  try {
    await db.transaction(async (tx) => {
      await createTenant(tx, tenant, {});
      await audit(tx, { tenant, action: "tenant.created", actor: "host", details: { actor_type: "operator" } });
    });
  } catch (error) {
    // Another request may have been first.
    if (!(error instanceof Refusal && error.kind === "conflict")) throw error;
  }
  const standing = await findStanding(db.queries, principal);
  if (standing) return standing;
  // To the host they may be two customers, so one must not get the other's data.
  throw new Refusal(
    "forbidden",
    `The tenant ${quote(tenant)} differs only in letter case from one that exists. The server's authenticate must give another id.`,
  );
}
