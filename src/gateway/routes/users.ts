import { setTimeout as sleep } from "node:timers/promises";
import { z } from "@hono/zod-openapi";
import { unlessLate } from "../../db/deadline.ts";
import { noSuchTenant } from "../../tenants/tenants.ts";
import { STARTED } from "../../users/erase/audit-log.ts";
import { advanceErasure, beginErasure } from "../../users/erase/erase-user.ts";
import { beingErased, type Erasure, erasuresOf } from "../../users/erasures.ts";
import { holdingsOf } from "../../users/export/export-user.ts";
import { jsonPieces } from "../../users/export/json-stream.ts";
import { hasReturned, ownsAnything } from "../../users/holdings.ts";
import { type Person, subjectOf } from "../../users/person.ts";
import { type Access, tenantAdminOrOperator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import { longBody } from "../memory/long-body.ts";
import { get, type Route, removeInSteps } from "../route.ts";
import type { Services } from "../services.ts";
import { validate } from "../validate.ts";
import { identifier } from "../wire/fields.ts";

/** Under the half minute after which many proxies give up on an answer. */
const PATIENCE_MS = 25_000;
const POLL_MS = 100;

const erasureSchema = z
  .object({
    id: z.string().describe("Takes the place of the user's id in whatever stays."),
    type: z.literal("erasure"),
    status: z.enum(["done", "pending"]).describe("A pending one is answered with 202, and goes on by itself."),
    subject: z.string().describe("A keyed digest of the user's id. The audit log has it too."),
    created_at: z.string(),
    finished_at: z.string().nullable(),
  })
  .openapi("Erasure");

const exportSchema = z
  .object({
    type: z.literal("user_export"),
    tenant: z.string(),
    user: z.string(),
    exported_at: z.string(),
    erasures: z.array(erasureSchema),
  })
  .catchall(z.unknown())
  .openapi("UserExport", {
    description:
      "Also has the lists suspensions, allowances, unknown_calls, keys, credentials, grants, deployments, sessions, sent_to_others, uploads, memory, teams, usage and audit.",
  });

function wireErasure({ id, subject, created_at, finished_at }: Erasure): z.output<typeof erasureSchema> {
  const times = { created_at: created_at.toISOString(), finished_at: finished_at?.toISOString() ?? null };
  return { id, type: "erasure", status: finished_at ? "done" : "pending", subject, ...times };
}

/** A URL cannot hold the ids "." and ".." as they are. No id begins with a space, so one may go before them. */
export const personAccess: Access<{ person: Person }, "tenant_id" | "user_id"> = async (caller, params, queries) => {
  const { tenant } = await tenantAdminOrOperator(caller, params, queries);
  const user = validate(identifier(256), params.user_id.replace(/^ (?=\.\.?$)/, ""), "field");
  return { person: { tenant: tenant.id, user } };
};

const path = "/v1/tenants/{tenant_id}/users/{user_id}";

export function userRoutes(services: Services): Route[] {
  const { db, blobs, audit, secret, log } = services;
  const history = (person: Person): Promise<Erasure[]> =>
    erasuresOf(db.queries, person.tenant, subjectOf(secret, person));

  const exporting = get(
    {
      path: `${path}/export`,
      access: personAccess,
      summary: "Export all that is held about a user",
      response: exportSchema,
    },
    async ({ queries, http, person }) => {
      const erasures = (await history(person)).map(wireErasure);
      if (erasures.some(({ status }) => status === "pending")) throw beingErased();
      // Checking on an erasure must not write the id back.
      const named = erasures.length === 0 || (await ownsAnything(queries, person));
      const details = { user: named ? person.user : undefined, subject: subjectOf(secret, person) };
      await db.transaction((tx) => audit(tx, changeBy(http, person.tenant, "user.exported", details)));
      const head = { type: "user_export", ...person, exported_at: new Date(), erasures };
      const body = longBody(http, log, jsonPieces({ ...head, ...holdingsOf(blobs, person) }));
      return http.body(body, 200, { "content-type": "application/json" });
    },
  );

  const erasing = removeInSteps(
    { path, access: personAccess, summary: "Erase a user", response: erasureSchema },
    async ({ http, person }) => {
      const last = (await history(person)).at(-1);
      if (last?.finished_at && !(await hasReturned(db.queries, person, last.created_at)))
        return http.json(wireErasure(last));
      const entry = changeBy(http, person.tenant, STARTED);
      const id = await db.transaction((tx) => beginErasure(tx, services, person, entry));
      const deadline = Date.now() + PATIENCE_MS;
      const finish = async (): Promise<void> => {
        while (Date.now() < deadline && !http.req.raw.signal.aborted) {
          const state = await advanceErasure(services, id, POLL_MS);
          if (state === "finished") return;
          if (state === "waiting") await sleep(POLL_MS);
        }
      };
      await unlessLate(PATIENCE_MS, finish()).catch((error: unknown) =>
        log.warn({ err: error, erasure: id }, "could not finish an erasure; a worker will"),
      );
      const erasure = (await history(person)).find((each) => each.id === id);
      if (!erasure) throw noSuchTenant(person.tenant);
      return http.json(wireErasure(erasure), erasure.finished_at ? 200 : 202);
    },
  );
  return [exporting, erasing];
}
