import { z } from "@hono/zod-openapi";
import type { Principal } from "../../db/tables/tenants.ts";
import { getUnknownCall, listUnknownCalls, resolveCall, type UnknownCall } from "../../gate/ledger/unknown-calls.ts";
import { type Access, admin } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { text } from "../wire/fields.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const MAX_NOTE = 2000;

const status = z.enum(["open", "resolved"]);
const outcome = z.enum(["succeeded", "failed"]);

const finding = z.strictObject({
  outcome: outcome.describe("With failed, the call's amounts go back to their allowances."),
  note: text(MAX_NOTE).optional().describe("The model is told it, and the session's user can read it."),
});

const callSchema = z
  .object({
    id: z.string().describe("The `call.id` that the tool was given."),
    type: z.literal("unknown_call"),
    status,
    session_id: z.string(),
    user: z.string(),
    server: z.string(),
    tool: z.string(),
    input: z.record(z.string(), z.unknown()).nullable().describe("Null if its user was erased."),
    outcome: outcome.nullable(),
    note: z.string().nullable(),
    resolved_by: z.string().nullable(),
    started_at: z.string(),
    resolved_at: z.string().nullable(),
  })
  .openapi("UnknownCall");

function wireCall(call: UnknownCall): z.output<typeof callSchema> {
  const { id, session_id, user_id: user, server, tool, input, note, resolved_by } = call;
  return {
    id,
    type: "unknown_call",
    status: call.outcome ? "resolved" : "open",
    session_id,
    user,
    server,
    tool,
    input,
    outcome: call.outcome,
    note,
    resolved_by,
    started_at: call.started_at.toISOString(),
    resolved_at: call.resolved_at?.toISOString() ?? null,
  };
}

const access: Access<{ principal: Principal; call: UnknownCall }, "call_id"> = async (caller, params, queries) => {
  const { principal } = admin(caller);
  return { principal, call: await getUnknownCall(queries, principal.tenant, params.call_id) };
};

const one = { path: "/v1/unknown_calls/{call_id}", access, response: callSchema } as const;

export function unknownCallRoutes({ db, audit }: Services): Route[] {
  return [
    get(
      {
        path: "/v1/unknown_calls",
        access: admin,
        summary: "List the calls that were cut off, and may have had their effect",
        query: pageQuery.extend({ status: status.optional(), tool: z.string().optional() }),
        response: pageOf(callSchema),
      },
      async ({ queries, principal, query }) => {
        const { rows, next } = await listUnknownCalls(queries, principal.tenant, query, query);
        return { data: rows.map(wireCall), next_page: encodeCursor(next) };
      },
    ),
    get({ ...one, summary: "Get such a call" }, async ({ call }) => wireCall(call)),
    post(
      { ...one, summary: "Record what really happened", body: jsonBody(finding) },
      async ({ tx, principal, params, body }) =>
        wireCall(
          await resolveCall({ tx, audit }, db.boss, principal, params.call_id, { ...body, note: body.note?.trim() }),
        ),
    ),
  ];
}
