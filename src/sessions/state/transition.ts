// The session's state machine. It decides, and `apply.ts` writes.
import type { Turn } from "../../db/tables/sessions.ts";
import { isInterrupt, isNotice, opensTurn } from "../log/inbox.ts";
import type { Session } from "../session.ts";
import { usageEvent } from "../spend/usage-totals.ts";
import { inBackground } from "./background.ts";
import type { Change, Effects, Outcome } from "./change.ts";
import { inHandoff } from "./handoff.ts";
import { idleEvent, withBackground, withUnheard } from "./idle.ts";
import { activeMs, hasDueCall, isClosed, isParked, ownershipOf, phaseOf } from "./phase.ts";

const NO_SETBACKS = { crashes: 0, delays: 0, retries: 0 };

/** What changes do to a session, one after another. A change that does not fit the session's phase does nothing. */
export function transition(session: Session, changes: readonly Change[], now: number): Effects {
  const effects: Effects = { patch: {}, events: [], processed: [], wake: [] };
  const pending = [...changes];
  for (let change = pending.shift(); change; change = pending.shift()) {
    const current = { ...session, ...effects.patch };
    const outcome =
      inBackground(current, change) ??
      inHandoff(current, change) ??
      (current.turn && inTurn(current, current.turn, change, now)) ??
      atAnyTime(current, change, now);
    Object.assign(effects.patch, outcome.patch);
    effects.events.push(...(outcome.events ?? []));
    effects.processed.push(...(outcome.processed ?? []));
    effects.wake.push(...(outcome.wake ?? []));
    pending.unshift(...(outcome.next ?? []));
  }
  return effects;
}

/** Undefined for a change that an open turn makes no difference to. */
function inTurn(session: Session, turn: Turn, change: Change, now: number): Outcome | undefined {
  const phase = phaseOf(session);
  switch (change.type) {
    // Behind an open turn a message just waits: whoever ends that turn looks in the inbox.
    case "message":
    case "begin":
      return {};
    case "interrupt":
    case "answer":
      return { ...(phase === "waiting" && running(turn, now)), next: [{ type: "summon" }] };
    case "resume":
      return phase === "recovering" ? running(turn, now) : {};
    case "step":
      // A turn that still makes progress is not the cause of its crashes.
      return turn.crashes || turn.delays || turn.retries ? { patch: { turn: { ...turn, ...NO_SETBACKS } } } : {};
    case "wait": {
      const stop_reason = withBackground(session, change.stop);
      const capped = stop_reason.type === "budget_reached";
      const active_ms = activeMs(session, now);
      return {
        patch: { status: "idle", active_ms, capped, slot: false, turn: { ...turn, pinned: undefined, ...NO_SETBACKS } },
        events: [
          ...(capped ? [usageEvent({ ...session, active_ms })] : []),
          { type: "session.status_idle", stop_reason, stop_details: null },
        ],
        wake: ["line"],
      };
    }
    case "crash":
    case "handover": {
      const crashed = change.type === "crash";
      // A dead worker's turn ran until its last event, as far as anyone knows.
      const active_ms = activeMs(session, crashed ? Math.min(session.updated_at.getTime(), now) : now);
      const crashes = turn.crashes + (crashed ? 1 : 0);
      return {
        patch: { status: "rescheduling", capped: false, active_ms, turn: { ...turn, crashes } },
        events: phase === "recovering" ? [] : [{ type: "session.status_rescheduled" }],
      };
    }
    case "delay":
      return {
        patch: {
          turn: { ...turn, [change.delay.counts]: (turn[change.delay.counts] ?? 0) + 1 },
          active_ms: activeMs(session, now),
          retry_at: new Date(now + change.delay.ms),
          slot: false,
        },
        events: [{ type: "session.error", error: change.delay.error }],
        wake: ["line"],
        next: [{ type: "handover" }],
      };
    case "end":
      return end(session, change, now);
    default:
      return undefined;
  }
}

function atAnyTime(session: Session, change: Change, now: number): Outcome {
  const { turn, active_ms, queued_at } = session;
  const phase = phaseOf(session);
  const ownership = ownershipOf(session);
  const closed = isClosed(session);
  switch (change.type) {
    case "message":
      // Running from now on, so that a client polling right after its send never reads the last turn's "idle".
      return closed ? {} : { patch: { status: "running" }, next: [{ type: "summon" }] };
    case "interrupt":
      return { next: [{ type: "summon" }] };
    case "slot": {
      if (session.slot || (phase !== "queued" && phase !== "recovering")) return {};
      const place = change.granted ? null : (queued_at ?? new Date(now));
      const patch = { slot: change.granted, turn: turn && { ...turn, runningSince: now } };
      return { patch: place === queued_at ? patch : { ...patch, queued_at: place } };
    }
    case "begin": {
      if (closed) return {};
      const [{ id: eventId, sender }, news] = [change.message, session.unheard];
      const opened = { id: change.turnId, eventId, sender, runningSince: now, activeBefore: active_ms, crashes: 0 };
      const { patch } = running({ ...opened, ...(news && { news }) }, now);
      return {
        patch: { ...patch, ...(news && { unheard: null }) },
        events: [{ type: "session.status_running", event_id: eventId }],
        processed: [eventId],
      };
    }
    case "note":
      return { patch: { unheard: withUnheard(session, [change.id]) } };
    case "retry":
      return session.retry_at ? { patch: { retry_at: null }, next: [{ type: "summon" }] } : {};
    case "archive":
      if (session.archived_at || (phase !== "idle" && phase !== "waiting" && phase !== "terminated")) return {};
      return {
        patch: {
          turn: null,
          slot: false,
          capped: false,
          background: null,
          handed_off: false,
          archived_at: new Date(now),
        },
        wake: ["runner", "line"],
      };

    case "summon":
      // A holder needs no job: it looks in the inbox as it lets go, and if it dies its own job comes back.
      if (ownership === "held") return { wake: ["runner"] };
      // A team's job may have passed this session by.
      return ownership === "due" && !session.team_key ? {} : { patch: { due: true }, wake: ["job"] };
    case "warm":
      return ownership === "free" && phase === "idle" && !closed ? { patch: { due: true }, wake: ["job ahead"] } : {};
    case "take":
      return {
        patch: { holder: change.worker, epoch: session.epoch + 1, due: true },
        next: ownership === "held" && !isParked(session) ? [{ type: "crash" }] : [],
      };
    case "release":
      return release(session, change, now);
    default:
      return {};
  }
}

function running(turn: Turn, now: number): Outcome {
  return {
    patch: { status: "running", capped: false, turn: { ...turn, runningSince: now } },
    events: [{ type: "session.status_running" }],
  };
}

function end(session: Session, { ending, inbox }: Change & { type: "end" }, now: number): Outcome {
  const { stop, error, output } = ending;
  const active_ms = activeMs(session, now);
  const last = session.lifecycle === "ephemeral";
  const queued = inbox.filter(opensTurn);
  const status = last ? "terminated" : queued.length > 0 || hasDueCall(session) ? "running" : "idle";
  // Each interrupt stops one turn, and none may wait for a message that has yet to be sent.
  const interrupts = inbox.filter(isInterrupt).slice(0, queued.length > 0 ? 1 : undefined);
  // A client of `async_tools` takes "end_turn" to mean that all is done, and a call's outcome is still to be answered.
  const goesOn = session.async_tools && (hasDueCall(session) || queued.some(isNotice));
  const silent = goesOn && stop.type === "end_turn" && output === undefined;
  return {
    patch: { turn: null, status, active_ms, slot: false, queued_at: null, retry_at: null, capped: false },
    events: [
      ...(error ? [{ type: "session.error", error } as const] : []),
      usageEvent({ ...session, active_ms }),
      ...(silent ? [] : [idleEvent(session, ending, queued.length, interrupts.length > 0)]),
      ...(last ? [{ type: "session.status_terminated" } as const] : []),
    ],
    processed: interrupts.map(({ id }) => id),
    wake: ["line"],
  };
}

/** Whatever came in since the worker last looked gets a new job, unless a slot or a delay is what it waits for. */
function release(session: Session, { inbox, leaving, later }: Change & { type: "release" }, now: number): Outcome {
  const hasWork = !isClosed(session) && (session.turn ? !isParked(session) : inbox.some(opensTurn));
  const turnIsDue = hasWork && ((!session.queued_at && !session.retry_at) || inbox.some(isInterrupt));
  const due = turnIsDue || hasDueCall(session);
  // A turn that was opened just as its worker let go has not run. It queues again, and that time does not count.
  const unstarted = phaseOf(session) === "running" && !leaving;
  return {
    patch: { holder: null, due, ...(unstarted && { slot: false, active_ms: activeMs(session, now) }) },
    // A slot may have come free while this session still counted as held.
    wake: [
      ...(session.queued_at || unstarted ? (["line"] as const) : []),
      ...(due ? ([later ? "job later" : "job"] as const) : []),
    ],
    next: turnIsDue && leaving ? [{ type: "handover" }] : [],
  };
}
