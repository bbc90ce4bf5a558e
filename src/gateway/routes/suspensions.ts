import { z } from "@hono/zod-openapi";
import { Refusal } from "../../db/refusal.ts";
import { listSuspensions, reinstate, type Suspension, suspend } from "../../tenants/suspensions.ts";
import { isKnown } from "../../users/holdings.ts";
import { stopSuspendedTurns } from "../../users/stop-turns.ts";
import { tenantAdminOrOperator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";
import { personAccess } from "./users.ts";

const suspensionSchema = z
  .object({ type: z.literal("suspension"), user: z.string(), created_at: z.string() })
  .openapi("Suspension");

function wireSuspension({ user_id, created_at }: Suspension): z.output<typeof suspensionSchema> {
  return { type: "suspension", user: user_id, created_at: created_at.toISOString() };
}

const one = { path: "/v1/tenants/{tenant_id}/users/{user_id}/suspension", access: personAccess } as const;

export function suspensionRoutes({ db, audit }: Services): Route[] {
  return [
    post(
      {
        ...one,
        summary: "Suspend a user, and stop their waiting work",
        body: jsonBody(z.strictObject({})),
        response: suspensionSchema.extend({
          known: z
            .boolean()
            .describe("Whether the tenant has a key or a session under exactly that id. If not, check its spelling."),
        }),
        after: ({
          person,
          http: {
            var: { caller },
          },
        }) => stopSuspendedTurns(db, audit, person, caller === "operator" ? caller : caller.user),
      },
      async ({ tx, http, person: { tenant, user } }) => {
        const { caller } = http.var;
        if (caller !== "operator" && caller.user === user)
          throw new Refusal("invalid", "You cannot suspend yourself. Ask another admin, or the operator.");
        const suspension = await suspend(tx, tenant, user);
        if (suspension.isNew) await audit(tx, changeBy(http, tenant, "user.suspended", { user }));
        return { ...wireSuspension(suspension), known: await isKnown(tx, { tenant, user }) };
      },
    ),
    remove(
      {
        ...one,
        summary: "Reinstate a user",
        response: z.object({ type: z.literal("suspension_deleted"), user: z.string() }),
      },
      async ({ tx, http, person: { tenant, user } }) => {
        await reinstate(tx, tenant, user);
        await audit(tx, changeBy(http, tenant, "user.reinstated", { user }));
        return { type: "suspension_deleted" as const, user };
      },
    ),
    get(
      {
        path: "/v1/tenants/{tenant_id}/suspensions",
        access: tenantAdminOrOperator,
        summary: "List the users who are suspended",
        query: pageQuery,
        response: pageOf(suspensionSchema),
      },
      async ({ queries, tenant, query }) => {
        const { rows, next } = await listSuspensions(queries, tenant.id, query);
        return { data: rows.map(wireSuspension), next_page: encodeCursor(next) };
      },
    ),
  ];
}
