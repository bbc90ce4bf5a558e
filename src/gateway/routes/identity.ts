import { z } from "@hono/zod-openapi";
import type { Agent } from "../../agents/agent.ts";
import { Definitions } from "../../agents/compute.ts";
import type { Queries } from "../../db/database.ts";
import { readPages } from "../../db/page.ts";
import { toolSecret } from "../../db/secret.ts";
import { listGranted } from "../../tenants/granted-tenants.ts";
import { reachesSeveral } from "../../tenants/reach.ts";
import { selectRecords } from "../../tenants/records.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { getTenant } from "../../tenants/tenants.ts";
import { operator } from "../access.ts";
import type { Caller } from "../context.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";

const MAX_AGENTS = 100;
const MAX_TENANTS = 1000;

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
    tenants: z
      .array(z.object({ id: z.string(), name: z.string(), roles: z.array(z.string()) }))
      .optional()
      .describe(
        `For a sign-in that is granted several: the first ${MAX_TENANTS} by id. \`tenantry-tenant\` chooses one.`,
      ),
    user: z.string().nullable(),
    name: z.string().optional().describe("What their sign-in calls them, if it says."),
    roles: z.array(z.string()),
    agents: z
      .array(z.object({ id: z.string(), name: z.string(), description: z.string().nullable() }))
      .describe(`The config's and, for an admin, the tenant's latest ${MAX_AGENTS}.`),
    handoffs: z.literal(true).optional().describe("For those who see the queue of handoffs."),
    services: z
      .array(z.object({ name: z.string(), url: z.string(), oauth: z.boolean() }))
      .optional()
      .describe("What a user can connect, if the config names any."),
    offered_tools: z
      .array(z.object({ name: z.string(), description: z.string() }))
      .optional()
      .describe("For an admin: what the tenant's own agents can take as the `mcp_toolset` named app."),
  })
  .openapi("Me");

const named = ({ id, description }: Agent): z.output<typeof me>["agents"][number] => ({ id, name: id, description });

export function identityRoutes(services: Services): Route[] {
  const { catalog, secret } = services;
  const handoffRoles = [...catalog.agents.values()].flatMap(({ handoff }) => handoff?.to ?? []);
  const connectable = catalog.services.map(({ name, url, oauth }) => ({ name, url, oauth: Boolean(oauth) }));
  return [
    get(
      {
        path: "/v1/me",
        access: (caller: Caller) => ({ caller }),
        summary: "Who the key or token stands for, and the agents that it can use",
        response: me,
      },
      async ({ queries, caller, http }) => {
        if (caller === "operator")
          return {
            operator: true,
            tenant: null,
            user: null,
            roles: [],
            agents: [...catalog.agents.values()].map(named),
          };
        const { id, name, limits } = await getTenant(queries, caller.tenant);
        const definitions = new Definitions(services, caller);
        const ofConfig = await definitions.availableOf(catalog.agents.values(), (agent) => `agents.${agent.id}`);
        const offered = await definitions.availableOf(
          isAdmin(caller) ? catalog.tools : [],
          (tool) => `tenantAgents.tools.${tool.name}`,
        );
        const agents = [...ofConfig.map(named), ...(isAdmin(caller) ? await latestAgents(queries, id) : [])];
        const { reach, callerName } = http.var;
        return {
          operator: false,
          tenant: { id, name, ...(isAdmin(caller) && { limits: { ...limits } }) },
          ...(reach && reachesSeveral(reach) && { tenants: await listGranted(queries, reach, MAX_TENANTS) }),
          user: caller.user,
          ...(callerName && { name: callerName }),
          roles: caller.roles,
          agents,
          ...(handoffRoles.some((role) => isAdmin(caller) || caller.roles.includes(role)) && {
            handoffs: true as const,
          }),
          ...(connectable.length > 0 && { services: connectable }),
          ...(offered.length > 0 && { offered_tools: offered.map(({ name, description }) => ({ name, description })) }),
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
        signing_secret: toolSecret(secret)[0] as string,
      }),
    ),
  ];
}

/** Each agent may be megabytes, and the database cannot pick the names out of JSON that holds a NUL. */
async function latestAgents(queries: Queries, tenant: string): Promise<z.output<typeof me>["agents"]> {
  const agents = [];
  const all = readPages(queries, selectRecords(queries, tenant, "agent"), { limit: MAX_AGENTS, order: "desc" });
  for await (const { id, body } of all) {
    if (agents.push({ id, name: body.spec.name, description: body.spec.description }) === MAX_AGENTS) break;
  }
  return agents;
}
