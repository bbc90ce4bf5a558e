import { isDeepStrictEqual } from "node:util";
import { Definitions } from "../../agents/compute.ts";
import { textIn } from "../../clients/content.ts";
import { BlobWriter } from "../../db/blobs/writer.ts";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { notify } from "../../db/notices.ts";
import { Refusal } from "../../db/refusal.ts";
import type { Computed } from "../../db/tables/sessions.ts";
import type { Principal } from "../../db/tables/tenants.ts";
import { stopTurn } from "../../gate/ledger/stop-turn.ts";
import type { Message } from "../../sessions/log/events.ts";
import { isInterrupt, readInbox } from "../../sessions/log/inbox.ts";
import { findEventSeq } from "../../sessions/log/list-events.ts";
import { lockChat } from "../../sessions/manage/chats.ts";
import { createSession } from "../../sessions/manage/create-session.ts";
import { sendAtOnce } from "../../sessions/messages/follow-up.ts";
import { sendEvents } from "../../sessions/messages/send-events.ts";
import { lockSession, type Session, type Versioned } from "../../sessions/session.ts";
import { phaseOf } from "../../sessions/state/phase.ts";
import { DELETIONS_TOPIC } from "../../sessions/topics.ts";
import { keepTenant } from "../../tenants/tenants.ts";
import { whyUnusable } from "../../tools/shown-schema.ts";
import type { Services } from "../services.ts";
import { openApprovals } from "./answers.ts";
import type { Ask } from "./ask.ts";
import { keep, stage } from "./attachments.ts";

const TITLE_CHARS = 80;
const MAX_TOOLS_CHARS = 256 * 1024;

export interface Sending {
  sender: Principal;
  agent: string;
  key: string;
  /** The id of the message's event. */
  id: string;
  message: NonNullable<Ask["message"]>;
  tools: Ask["tools"];
  /** As it was last read. Undefined for a chat that has yet to be made. */
  found: Versioned | undefined;
  mayWrite(): Promise<void>;
}

/** Stores a chat's message once, and makes its session if it is the first. Gives the session as it then stands, and the `seq`. */
export async function sendMessage(services: Services, sending: Sending): Promise<{ session: Session; seq: number }> {
  const [{ db, blobs }, { sender, agent, id, message, tools, found }] = [services, sending];
  const newTools = tools && !isDeepStrictEqual(tools, found?.client_tools ?? []) ? checked(tools) : undefined;
  const texts = message.content.filter((part) => part.type === "text");
  if (found && !newTools && texts.length === message.content.length) {
    const body: Message = { type: "user.message", content: texts, client_id: message.id };
    const [stored] = (await sendAtOnce(db.queries, found, sender, [body], id)) ?? [];
    if (stored) return { session: { ...found, status: "running", last_seq: stored.seq }, seq: stored.seq };
  }

  const computed = found ? undefined : await new Definitions(services, sender).forNewSession({ id: agent });
  const writer = new BlobWriter(blobs, sender.tenant);
  try {
    const staged = await stage(writer, message.content);
    await sending.mayWrite();
    return await db.transaction(async (tx) => {
      await keepTenant(tx, sender.tenant);
      const opened = (await lockChat(tx, sending.key)) ?? (await openChat(tx, services, sending, computed));
      const seen = await findEventSeq(tx, opened.id, id);
      if (seen) return { session: opened, seq: seen };
      if (newTools)
        await tx
          .updateTable("sessions")
          .set({ client_tools: json(newTools) })
          .where("id", "=", opened.id)
          .execute();
      const body: Message = {
        type: "user.message",
        content: await keep(tx, writer, sender, staged),
        client_id: message.id,
      };
      const current = async (): Promise<Session> => (await lockSession(tx, sender.tenant, opened.id)) as Session;
      if (await waitsOnlyForUser(tx, opened)) await stopTurn({ tx, audit: services.audit }, db.boss, opened, sender);
      const [stored] = await sendEvents(tx, db.boss, await current(), sender, [body], { id, alone: true });
      return { session: await current(), seq: stored?.seq as number };
    });
  } finally {
    if (await writer.abandon()) await notify(db.queries, DELETIONS_TOPIC, sender.tenant);
  }
}

function openChat(
  tx: Tx,
  { catalog, db: { boss } }: Services,
  sending: Sending,
  computed: Computed | undefined,
): Promise<Session> {
  const { sender, agent: id, key: chat_key, message } = sending;
  if (!computed)
    throw new Refusal(
      "conflict",
      "This conversation has just been deleted. Send the message again to begin a new one.",
    );
  const title = [
    ...(
      textIn(message.content)
        .trim()
        .split(/[\r\n]/, 1)[0] as string
    ).slice(0, 2 * TITLE_CHARS),
  ]
    .slice(0, TITLE_CHARS)
    .join("");
  const plan = {
    environment_id: "default",
    budget: null,
    vault_ids: [],
    resources: [],
    initial_events: [],
    metadata: {},
  };
  return createSession(tx, { catalog, boss }, sender, {
    ...plan,
    agent: { id },
    title: title || null,
    chat_key,
    computed,
  });
}

/** Someone who writes, and does not answer what they were asked, has moved on. Their message would otherwise wait for ever. */
async function waitsOnlyForUser(tx: Tx, session: Session): Promise<boolean> {
  if (phaseOf(session) !== "waiting" || session.capped || (await readInbox(tx, session.id)).some(isInterrupt))
    return false;
  return (await openApprovals(tx, session)).every(({ role, request }) => role === null || request.background);
}

function checked(tools: NonNullable<Ask["tools"]>): NonNullable<Ask["tools"]> {
  if (JSON.stringify(tools).length > MAX_TOOLS_CHARS)
    throw new Refusal(
      "too_large",
      `The tools come to over ${MAX_TOOLS_CHARS / 1024} KiB. Offer fewer, or shorter ones.`,
    );
  for (const { name, description, schema } of tools) {
    const reason = whyUnusable({ description, inputSchema: schema });
    if (reason) throw new Refusal("invalid", `The tool ${name} cannot be used: ${reason}. Correct it.`);
  }
  return tools;
}
