import { z } from "@hono/zod-openapi";
import type { Queries } from "../../db/database.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { askForPerson, cancelRequest, MAX_REASON } from "../../gate/handoffs/ask.ts";
import { answerInPerson, giveBack, takeConversation } from "../../gate/handoffs/attend.ts";
import { getHandoff, listHandoffs, mayTake } from "../../gate/handoffs/handoffs.ts";
import type { Act } from "../../gate/handoffs/record.ts";
import { canSee, noSuchSession } from "../../sessions/manage/find-sessions.ts";
import { lockSession, type Session } from "../../sessions/session.ts";
import { isAdmin } from "../../tenants/roles.ts";
import { type Access, anyUser } from "../access.ts";
import { jsonBody } from "../json-body.ts";
import { get, post, type Route } from "../route.ts";
import type { Services } from "../services.ts";
import { filledText } from "../wire/events.ts";
import { text } from "../wire/fields.ts";
import { handoffSchema, wireHandoff } from "../wire/handoffs.ts";
import { encodeCursor, pageOf, pageQuery } from "../wire/paging.ts";

const PATH = "/v1/sessions/{session_id}/handoff";
const NO_BODY = z.strictObject({});

interface Party {
  principal: Principal;
  session: Session;
  /** Undefined if the session's agent has no handoff. */
  role: string | undefined;
}

type Side = "customer" | "person" | "person or admin" | "either";

function refuseUnlessOn(side: Side, { principal, session, role }: Party): void {
  const isPerson = mayTake(principal, session, role);
  if (!isPerson && !canSee(principal, session)) throw noSuchSession(session.id);
  if (side === "either") return;
  if (side === "customer" && !canSee(principal, session))
    throw new Refusal(
      "forbidden",
      "Only the session's user or an admin can do this. To step in, take the conversation.",
    );
  if (role === undefined)
    throw new Refusal(
      "invalid",
      `The agent ${session.agent_id} hands off to nobody. Give it handoff: { to: ROLE } in the config.`,
    );
  if (side === "customer" || isPerson || (side === "person or admin" && isAdmin(principal))) return;
  throw new Refusal("forbidden", `This needs someone with the role ${role} whose own conversation it is not.`);
}

export function handoffRoutes({ catalog, audit, db: { boss } }: Services): Route[] {
  const on =
    (side: Side): Access<Party, "session_id"> =>
    async (caller, { session_id: id }, queries) => {
      const { principal } = anyUser(caller);
      const session = await queries
        .selectFrom("sessions")
        .selectAll()
        .where((row) => row.and({ tenant_id: principal.tenant, id }))
        .executeTakeFirstOrThrow(() => noSuchSession(id));
      // One that is open can be seen through, whatever the config has become.
      const role = (await getHandoff(queries, id))?.role ?? catalog.agents.get(session.agent_id)?.handoff?.to;
      refuseUnlessOn(side, { principal, session, role });
      return { principal, session, role };
    };
  const show = async (queries: Queries, { principal, session, role }: Party): Promise<z.output<typeof handoffSchema>> =>
    wireHandoff(principal, { ...session, session_id: session.id, role }, await getHandoff(queries, session.id));
  const action = <Body extends z.ZodType>(
    [path, side, summary]: [string, Side, string],
    body: Body,
    perform: (act: Act, body: z.output<Body>, role: string) => Promise<void>,
  ): Route =>
    post(
      {
        path: `${PATH}${path}` as typeof PATH,
        access: on(side),
        summary,
        body: jsonBody(body),
        response: handoffSchema,
      },
      async ({ tx, http, body: given, ...party }) => {
        const { principal: by, role } = party;
        const session = await lockSession(tx, by.tenant, party.session.id);
        if (!session) throw noSuchSession(party.session.id);
        await perform({ tx, audit, boss, session, by, name: http.var.callerName }, given, role as string);
        return show(tx, party);
      },
    );

  return [
    queue,
    get({ path: PATH, access: on("either"), summary: "Get who has a conversation", response: handoffSchema }, (input) =>
      show(input.queries, input),
    ),
    action(
      ["", "customer", "Ask for a person"],
      z.strictObject({ reason: text(MAX_REASON).optional() }),
      (act, { reason }, role) => askForPerson(act, { role, reason, asked_by: "user" }),
    ),
    action(["/cancel", "customer", "Take back the request for a person"], NO_BODY, cancelRequest),
    action(
      ["/take", "person", "Take a conversation from the agent"],
      z.strictObject({ take_over: z.boolean().default(false) }),
      (act, body, role) => takeConversation(act, role, { takeOver: body.take_over }),
    ),
    action(
      ["/messages", "person", "Answer in a conversation that you have taken"],
      z.strictObject({ text: filledText }),
      (act, body) => answerInPerson(act, body.text),
    ),
    action(["/return", "person or admin", "Give a conversation back to the agent"], NO_BODY, giveBack),
  ];
}

const queue = get(
  {
    path: "/v1/handoffs",
    access: anyUser,
    summary: "List the conversations that wait for one of your roles, or that such a person has; for an admin, all",
    query: pageQuery.extend({
      order: z.enum(["asc", "desc"]).default("asc"),
      status: z.enum(["waiting", "taken"]).optional(),
    }),
    response: pageOf(handoffSchema),
  },
  async ({ queries, principal, query }) => {
    const { rows, next } = await listHandoffs(queries, principal, query.status, query);
    return { data: rows.map((row) => wireHandoff(principal, row, row)), next_page: encodeCursor(next) };
  },
);
