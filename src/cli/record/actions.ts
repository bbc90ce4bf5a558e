// What people and the clock did to a session, as the test's statements.
import { textOf } from "../../testing/conversation.ts";
import { type EventOf, isResult, type LoggedEvent, openUses, type Use, useIdOf } from "../../testing/event-log.ts";
import { literal } from "./code.ts";
import { type Differs, inputFor } from "./leave-out.ts";
import type { People } from "./people.ts";
import { escalationsOf, type Recording } from "./recording.ts";

const MAX_ATTACHMENT_CHARS = 100_000;
export const WAIT = "turn = await session.wait();";
const HANDOFF_ROUTES = { waiting: "", cancelled: "/cancel", taken: "/take", returned: "/return" };

export interface Action {
  /** After them, `turn` holds what the action led to. */
  statements: string[];
  /** The clock must reach the event's time exactly, as that may be what made it possible. */
  timed?: boolean;
  isExpiry?: boolean;
}

interface Context {
  recording: Recording;
  people: People;
  differs: Differs;
}

/** Undefined for an event that follows from others. */
export function actionOf(
  events: LoggedEvent[],
  at: number,
  { recording, people, differs }: Context,
): Action | undefined {
  const event = events[at] as LoggedEvent;
  const owner = recording.session.user;
  const actor = event.actor ?? owner;
  const post = (who: string, path: string, body: object = {}): Action => ({
    statements: [`await ${who}.client.post(\`/v1/${path}\`, ${literal({ body }, path.length + 40)});`, WAIT],
  });
  const session = `sessions/\${session.id}`;
  const person = (): string => people.user(actor, recording.handoffRole ? [recording.handoffRole] : []);
  const call = (kind: "agent.custom_tool_use" | "ask"): { use: Use; which: string | undefined } => {
    const waiting = openUses(events.slice(0, at)).filter(
      (use) => kind === ("evaluated_permission" in use ? use.evaluated_permission : use.type),
    );
    const use = waiting.find(({ id }) => id === useIdOf(event)) as Use;
    // A built-in's input is rewritten on its way to the log, so it is no use for telling calls apart.
    const isAlone = use?.type === "agent.tool_use" || waiting.filter(({ name }) => name === use?.name).length < 2;
    const which = use && { tool: use.name, input: isAlone ? undefined : inputFor(use, differs) };
    return { use, which: waiting.length > 1 ? literal(which, 60) : undefined };
  };
  const turn = (method: string, ...args: (string | undefined)[]): string[] => [
    `turn = await session.${method}(${args.filter(Boolean).join(", ")});`,
  ];

  if (event.type === "user.message") {
    const sender = actor === owner ? undefined : people.user(actor, ["admin"]);
    return { statements: turn("send", literal(contentOf(event, differs), 28), sender) };
  }
  if (event.type === "user.tool_confirmation") {
    const { use, which } = call("ask");
    const { result, deny_message, interrupt, input, remember, answers } = event;
    const decision = { result, deny_message: deny_message ?? undefined, interrupt, input, remember, answers };
    const timed = escalationsOf(recording, use).length > 0;
    return { statements: turn("decide", literal(decision, 40), people.approver(actor, use), which), timed };
  }
  if (event.type === "user.custom_tool_result") {
    const content = contentOf(event, differs);
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const result = event.is_error || blocks === content ? { content: blocks, is_error: event.is_error } : content;
    return { statements: turn("answer", literal(result, 30), call("agent.custom_tool_use").which) };
  }
  if (event.type === "user.interrupt") {
    const cause = events.slice(0, at).findLast(({ type }) => /^(user\.|session\.status_)/.test(type));
    if (cause?.type === "user.tool_confirmation" && cause.interrupt) return undefined;
    return post(people.user(owner), `${session}/events`, { events: [{ type: event.type }] });
  }
  if (event.type === "agent.message" && event.person)
    return post(person(), `${session}/handoff/messages`, { text: textOf(event.content) });
  if ("handoff" in event) {
    const { status } = event.handoff;
    const who = status === "taken" || status === "returned" ? person() : people.user(owner);
    return post(who, `${session}/handoff${HANDOFF_ROUTES[status]}`, status === "taken" ? { take_over: true } : {});
  }
  // These two leave no event but the call's result.
  const ending = isResult(event) && "outcome" in event ? textOf(event.content) : "";
  if (ending === "Not run: nobody approved this call before its approval expired.")
    return { statements: [WAIT], timed: true, isExpiry: true };
  if (ending === "Not run: the request for it was withdrawn.")
    return post(people.user(owner), `approvals/\${await session.approvalId(${call("ask").which ?? ""})}/withdraw`);
  return undefined;
}

/** A lone text is given as a string. */
function contentOf(
  { content }: EventOf<"user.message" | "user.custom_tool_result">,
  differs: Differs,
): string | object[] {
  const blocks = content.map((block) => {
    if (block.type === "text" || block.type === "search_result") return block;
    if (block.source.type !== "file" && block.source.data.length <= MAX_ATTACHMENT_CHARS) return block;
    differs("An attachment that was uploaded, or is large, is left out. A call that reads it will find no such file.");
    return { type: "text" as const, text: "(An attachment is left out.)" };
  });
  return blocks.length === 1 && blocks[0]?.type === "text" ? blocks[0].text : blocks;
}
