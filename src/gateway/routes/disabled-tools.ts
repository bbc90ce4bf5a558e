import { z } from "@hono/zod-openapi";
import { type Catalog, definedTools } from "../../agents/catalog.ts";
import { CLI_NAMES } from "../../config/builtins.ts";
import { suggest } from "../../config/suggest.ts";
import type { Tx } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import { type DisabledTool, disableTool, enableTool, listDisabledTools } from "../../tenants/disabled-tools.ts";
import { operator } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import type { Http } from "../context.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route, remove } from "../route.ts";
import type { Services } from "../services.ts";
import { quote } from "../validate.ts";
import { identifier } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const disableBody = z.strictObject({
  tool: identifier(256),
  server: identifier(256).optional().describe('Default: "app" or "builtin", whichever has the tool.'),
  tenant: identifier(64).nullish().describe("Default: every tenant."),
});

const disabledSchema = z
  .object({
    id: z.string(),
    type: z.literal("disabled_tool"),
    tenant: z.string().nullable(),
    server: z.string(),
    tool: z.string(),
    created_at: z.string(),
  })
  .openapi("DisabledTool");

function wireDisabled({ id, tenant_id, server, tool, created_at }: DisabledTool): z.output<typeof disabledSchema> {
  return { id, type: "disabled_tool", tenant: tenant_id, server, tool, created_at: created_at.toISOString() };
}

/** A misspelt name would switch nothing off, and nobody would know. Only a worker can tell what another server has. */
function serverOf(catalog: Catalog, tool: string, server: string | undefined): string {
  const app = definedTools(catalog).map(({ name }) => name);
  const builtin = [...Object.keys(CLI_NAMES), "skill", "agent"];
  const known = Object.entries({ app, builtin }).filter(([name]) => name === (server ?? name));
  const found = known.length > 0 ? known.find(([, names]) => names.includes(tool))?.[0] : server;
  if (found) return found;
  const remedy = suggest(tool, [...new Set(known.flatMap(([, names]) => names))]);
  throw new Refusal(
    "invalid",
    `tool: There is no tool ${quote(tool)}. ${remedy} For an MCP server's tool, name the server too.`,
  );
}

const all = { path: "/v1/disabled_tools", access: operator } as const;

export function disabledToolRoutes({ catalog, audit, log }: Services): Route[] {
  /** A change for every tenant belongs in no one's log. Each call that it denies is recorded where it is made. */
  const record = async (
    tx: Tx,
    http: Http,
    action: string,
    { tenant_id, server, tool }: DisabledTool,
  ): Promise<void> => {
    log.warn({ tenant: tenant_id ?? undefined, server, tool }, action);
    if (tenant_id) await audit(tx, { ...changeBy(http, tenant_id, action, { server }), tool });
  };
  return [
    post(
      { ...all, summary: "Switch a tool off at once", body: jsonBody(disableBody), response: disabledSchema },
      async ({ tx, http, body: { tool, server, tenant = null } }) => {
        const disabled = await disableTool(tx, { tenant_id: tenant, server: serverOf(catalog, tool, server), tool });
        if (disabled.isNew) await record(tx, http, "tool.disabled", disabled);
        return wireDisabled(disabled);
      },
    ),
    get(
      { ...all, summary: "List the tools that are switched off", query: pageQuery, response: pageOf(disabledSchema) },
      async ({ queries, query }) => {
        const { rows, next } = await listDisabledTools(queries, query);
        return { data: rows.map(wireDisabled), next_page: encodeCursor(next) };
      },
    ),
    remove(
      {
        ...all,
        path: `${all.path}/{disabled_id}`,
        summary: "Switch a tool on again",
        response: z.object({ id: z.string(), type: z.literal("disabled_tool_deleted") }),
      },
      async ({ tx, http, params }) => {
        await record(tx, http, "tool.enabled", await enableTool(tx, params.disabled_id));
        return { id: params.disabled_id, type: "disabled_tool_deleted" as const };
      },
    ),
  ];
}
