// What the model was sent.
import { z } from "@hono/zod-openapi";
import type { Queries } from "../../db/database.ts";
import { readPage } from "../../db/page.ts";
import { Refusal } from "../../db/refusal.ts";
import { ABOUT_REQUEST, KEPT, MAX_RECORDED_BYTES, readRequest } from "../../sessions/log/recorded-requests.ts";
import type { Session } from "../../sessions/session.ts";
import { admin, sessionOwnerOrAdmin } from "../access.ts";
import { changeBy } from "../audit-change.ts";
import type { Http } from "../context.ts";
import { roomIn } from "../memory/holds.ts";
import { get, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { quote } from "../validate.ts";
import { encodeCursor, longLimit, pageOf, pageQuery } from "../wire/paging.ts";
import { changesBetween, requestSchema, wholeRequestSchema, wireRequest } from "../wire/requests.ts";

const OFF =
  "This server does not record what the model is sent. To record it from now on, set recordRequests: true in the config and restart, or use tenantry dev.";

export function requestRoutes({ db, audit, config }: Services): Route[] {
  const access: typeof sessionOwnerOrAdmin = async (caller, params, queries) => {
    admin(caller);
    const granted = await sessionOwnerOrAdmin(caller, params, queries);
    if (!config.recordRequests) throw new Refusal("conflict", OFF);
    return granted;
  };
  const recordRead = (http: Http, { id, tenant_id }: Session, details: Record<string, unknown>): Promise<void> =>
    db.transaction((tx) => audit(tx, { ...changeBy(http, tenant_id, "requests.read", details), session_id: id }));
  const requests = db.queries.selectFrom("recorded_requests").select([...ABOUT_REQUEST, KEPT.as("kept")]);

  const list = get(
    {
      path: "/v1/sessions/{session_id}/requests",
      access,
      summary: "List the requests that the model was sent, oldest first",
      query: pageQuery.extend({ limit: longLimit.default(100), order: z.enum(["asc", "desc"]).default("asc") }),
      response: pageOf(requestSchema),
    },
    async ({ queries, http, session, query }) => {
      const { rows, next } = await readPage(queries, requests.where("session_id", "=", session.id), query);
      await recordRead(http, session, {});
      return { data: rows.map(wireRequest), next_page: encodeCursor(next) };
    },
  );
  const retrieve = get(
    {
      path: "/v1/sessions/{session_id}/requests/{step}",
      access,
      summary: "Get what the model was sent, by the step's number or the id of its start event",
      response: wholeRequestSchema,
    },
    async ({ queries, http, session, params: { step } }) => {
      const theirs = requests.where("session_id", "=", session.id);
      const one = /^\d{1,9}$/.test(step) ? theirs.where("position", "=", +step) : theirs.where("event_id", "=", step);
      const found = await one.executeTakeFirst();
      if (!found)
        throw new Refusal(
          "not_found",
          `Session ${session.id} has no recorded step ${quote(step)}. Only the steps that it made while recordRequests was on are kept. List its requests to see them.`,
        );
      if (!found.kept)
        throw new Refusal(
          "not_found",
          `Step ${found.position} was not kept: a session's recorded requests may take up ${MAX_RECORDED_BYTES / 2 ** 20} MB. Read an earlier step, or start a new session.`,
        );
      await recordRead(http, session, { event_id: found.event_id });
      const previous = await theirs.where("position", "=", found.previous ?? 0).executeTakeFirst();
      // Both are parsed, and either may be far larger than the page that a GET has room for.
      const room = await roomIn(http, "bodies", 2 * (found.bytes + (previous?.bytes ?? 0)));
      try {
        const before = previous && (await bodyOf(queries, session, previous.position));
        const body = await bodyOf(queries, session, found.position);
        return { ...wireRequest(found), changes: changesBetween(before, body), body };
      } finally {
        room.close();
      }
    },
  );
  return [list, retrieve];
}

async function bodyOf(queries: Queries, { id }: Session, position: number): Promise<string> {
  const { head, messages } = await readRequest(queries, id, position);
  if (head.length + messages.length === 0) throw new Refusal("not_found", `Session ${id} has just been deleted.`);
  return head.toString() + messages.toString();
}
