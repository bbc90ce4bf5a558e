// A call of the built-in `agent` is a task for a thread, which begins as the call starts and ends as it finishes.

import type { ThreadAgent } from "../../agents/roster.ts";
import type { Outcome } from "../../config/policy-types.ts";
import type { Tx } from "../../db/database.ts";
import { json } from "../../db/json.ts";
import { appendEvents, type NewEvent } from "../../sessions/log/append-events.ts";
import type { TextBlock } from "../../sessions/log/events.ts";
import type { Session } from "../../sessions/session.ts";
import { refusalIn } from "../../sessions/state/ending.ts";
import { endTask, runThread } from "../../sessions/threads/status.ts";
import { findTask } from "../../sessions/threads/steps.ts";
import { findThread, primaryThreadId, type Thread, threadIdFrom } from "../../sessions/threads/thread.ts";
import { isDelegation } from "../call-request.ts";
import type { Objection } from "../policy/verdict.ts";
import type { Call } from "./ledger.ts";

const NAMED_CHARS = 100;
const MAX_THREADS = 1000;

/** The CLI's tool has no field for the thread that a follow-up goes to, so its id stands as the description. */
const followedUp = ({ input }: Call): string | undefined =>
  /\bsthr_[0-9a-f]{32}\b/.exec(String(input.description))?.[0];

/** What the model is told after the results of a batch, of each new thread in it. */
export function followUpNote(call: Call): string | undefined {
  if (!isDelegation(call) || followedUp(call)) return undefined;
  const [subagent, task] = [call.input.subagent_type, call.input.description].map((text) =>
    JSON.stringify(String(text).slice(0, NAMED_CHARS)),
  );
  return (
    `To follow up on the task ${task}, call Agent with the subagent_type ${subagent} and the description ` +
    `${threadIdFrom(call.id)}. That subagent then keeps its conversation so far.`
  );
}

/** Why a call cannot have a new thread, or go to the one that it names. */
export async function objectToDelegation(tx: Tx, call: Call): Promise<Objection | undefined> {
  if (!isDelegation(call) || call.state === "started") return undefined;
  const id = followedUp(call);
  if (!id) {
    const threads = tx.selectFrom("threads").select("id").where("session_id", "=", call.session_id);
    const deny = `Not run: a session can have ${MAX_THREADS} threads. Follow up with one of them, or go on in a new session.`;
    return (await threads.offset(MAX_THREADS - 1).executeTakeFirst()) && { rule: "input", deny };
  }
  const thread = await findThread(tx, call.session_id, id);
  const object = (why: string): Objection => ({ rule: "input", deny: `Not run: ${id} ${why}` });
  if (!thread || thread.archived_at)
    return object("is archived, or does not exist. Give another description to start afresh.");
  if (thread.tool_use_id) return object("is on another task. Wait for its report.");
  return thread.subagent === call.input.subagent_type ? undefined : object(`has the subagent_type ${thread.subagent}.`);
}

/** Does nothing for a call that starts again, whose thread goes on where it was. */
export async function beginDelegation(tx: Tx, session: Session, call: Call, agent: ThreadAgent): Promise<void> {
  if (call.state === "started") return;
  const { session_id, tool_use_id, input } = call;
  const [id, name] = [followedUp(call) ?? threadIdFrom(call.id), agent.spec.name];
  await tx
    .insertInto("threads")
    .values({ session_id, id, subagent: String(input.subagent_type), agent: json(agent), tool_use_id })
    .onConflict((conflict) => conflict.columns(["session_id", "id"]).doUpdateSet({ tool_use_id }))
    .execute();
  const created = {
    type: "session.thread_created",
    session_thread_id: id,
    agent_name: name,
    workflow_run_id: null,
  } as const;
  const content: TextBlock[] = [{ type: "text", text: String(input.prompt) }];
  await appendEvents(tx, session_id, [
    ...(followedUp(call) ? [] : [{ body: created }]),
    { body: { type: "agent.thread_message_sent", to_session_thread_id: id, to_agent_name: name, content } },
    {
      body: { type: "agent.thread_message_received", from_session_thread_id: primaryThreadId(session), content },
      thread_id: id,
    },
  ]);
  await runThread(tx, session_id, id);
}

/** Only a thread that came to its own end sends a report. */
export async function endDelegation(tx: Tx, { session_id, tool_use_id }: Call, outcome: Outcome): Promise<void> {
  const task = await findTask(tx, session_id, tool_use_id);
  if (!task) return;
  const thread = (await findThread(tx, session_id, task.id)) as Thread;
  const { step } = task;
  if (step?.stop_reason === "refusal") return endTask(tx, thread, { type: "refusal" }, refusalIn(step));
  const content = (step?.content ?? []).flatMap(({ type, text }): TextBlock[] =>
    type === "text" && text ? [{ type, text }] : [],
  );
  if (outcome === "succeeded") await appendEvents(tx, session_id, await reportOf(tx, thread, content));
  await endTask(tx, thread, { type: outcome === "failed" ? "retries_exhausted" : "end_turn" });
}

async function reportOf(tx: Tx, { session_id, id, agent }: Thread, content: TextBlock[]): Promise<NewEvent[]> {
  const sessions = tx.selectFrom("sessions").select(["id", "origin_id"]);
  const primary = primaryThreadId(await sessions.where("id", "=", session_id).executeTakeFirstOrThrow());
  const from = { from_session_thread_id: id, from_agent_name: agent.spec.name };
  return [
    { body: { type: "agent.thread_message_sent", to_session_thread_id: primary, content }, thread_id: id },
    { body: { type: "agent.thread_message_received", ...from, content } },
  ];
}
