import { z } from "@hono/zod-openapi";
import { toolSecret } from "../../db/secret.ts";
import { selectRecords } from "../../tenants/records.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { getTenant } from "../../tenants/tenants.ts";
import { operator } from "../access.ts";
import type { Caller } from "../context.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";

const MAX_AGENTS = 100;

const me = z
  .object({
    operator: z.boolean(),
    tenant: z
      .object({
        id: z.string(),
        name: z.string(),
        limits: z.record(z.string(), z.number().optional()).optional().describe("Only for an admin."),
      })
      .nullable(),
    user: z.string().nullable(),
    roles: z.array(z.string()),
    agents: z
      .array(z.object({ id: z.string(), name: z.string(), description: z.string().nullable() }))
      .describe(`The config's and, for an admin, the tenant's latest ${MAX_AGENTS}.`),
  })
  .openapi("Me");

export function identityRoutes({ catalog, secret }: Services): Route[] {
  const ofConfig = [...catalog.agents.values()].map(({ id, description }) => ({ id, name: id, description }));
  return [
    get(
      {
        path: "/v1/me",
        access: (caller: Caller) => ({ caller }),
        summary: "Who the key or token stands for, and the agents that it can use",
        response: me,
      },
      async ({ queries, caller }) => {
        if (caller === "operator") return { operator: true, tenant: null, user: null, roles: [], agents: ofConfig };
        const { id, name, limits } = await getTenant(queries, caller.tenant);
        const own = isAdmin(caller)
          ? await selectRecords(queries, id, "agent").orderBy("position", "desc").limit(MAX_AGENTS).execute()
          : [];
        const agents = [
          ...ofConfig,
          ...own.map((agent) => ({
            id: agent.id,
            name: agent.body.spec.name,
            description: agent.body.spec.description,
          })),
        ];
        return {
          operator: false,
          tenant: { id, name, ...(isAdmin(caller) && { limits: { ...limits } }) },
          user: caller.user,
          roles: caller.roles,
          agents,
        };
      },
    ),
    get(
      {
        path: "/v1/signing-secret",
        access: operator,
        summary: "The secret that signs calls to HTTP tools that have none of their own",
        response: z.object({ signing_secret: z.string() }),
      },
      async () => ({
        signing_secret: toolSecret(secret),
      }),
    ),
  ];
}
