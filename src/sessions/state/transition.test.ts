import fc from "fast-check";
import { expect, test } from "vitest";
import { COMPLETED, failure } from "./ending.ts";
import { activeMs, isParked, ownershipOf, phaseOf } from "./phase.ts";
import { transition } from "./transition.ts";

const NEW = {
  ...{ status: "idle", turn: null, active_ms: 0, capped: false, slot: false, queued_at: null, retry_at: null },
  ...{ archived_at: null, due: false, holder: null, epoch: 0, lifecycle: "hybrid", team_key: null },
  ...{ updated_at: new Date(0), cost_nanos: 0, budget_cents: null },
};
const sender = { tenant: "acme", user: "ann", roles: [] };
const aMessage = { id: "m", type: "user.message", sender };
const anInterrupt = { id: "i", type: "user.interrupt", sender };

const [message, interrupt, answer, crash, handover, resume, retry, step, archive, summon, warm] =
  "message interrupt answer crash handover resume retry step archive summon warm".split(" ").map((type) => ({ type }));
const take = { type: "take", worker: "w" };
const slot = (granted = true) => ({ type: "slot", granted });
const begin = { type: "begin", turnId: "t", message: aMessage };
const ask = () => ({ type: "wait", stop: { type: "requires_action", event_ids: ["e"] } });
const broke = { type: "wait", stop: { type: "budget_reached" } };
const delay = { type: "delay", delay: { ms: 5000, counts: "delays", error: { message: "Later." } } };
const end = (...inbox) => ({ type: "end", ending: COMPLETED, inbox });
const release = (inbox = [], how = {}) => ({ type: "release", inbox, ...how });

function after(session, changes, now = 0) {
  const { patch, events, ...rest } = transition(session, changes, now);
  const next = { ...session, ...patch };
  return {
    ...rest,
    session: next,
    phase: phaseOf(next),
    owner: ownershipOf(next),
    told: events.map(({ type }) => type),
  };
}
const from = (...changes) => after(NEW, changes).session;
const RUNNING = from(message, take, slot(), begin);

test("a message queues a sleeping session and sends one job, however many follow", () => {
  expect(after(NEW, [message, message])).toMatchObject({ phase: "queued", owner: "due", wake: ["job"], told: [] });
});

test("a held session gets no job: its runner is told", () => {
  expect(after(from(take), [message])).toMatchObject({ owner: "held", wake: ["runner"] });
});

test("a team's session gets a job even when it is due", () => {
  expect(after({ ...from(message), team_key: "team" }, [summon]).wake).toEqual(["job"]);
});

test("a turn takes its message from the inbox, and a second message waits behind it", () => {
  expect(after(from(message, take), [slot(), begin])).toMatchObject({
    phase: "running",
    processed: ["m"],
    told: ["session.status_running"],
  });
  expect(after(RUNNING, [message, { ...begin, turnId: "other" }])).toMatchObject({ session: RUNNING, wake: [] });
});

test("a session that gets no slot keeps its first place in line, and is let go with no job", () => {
  const inLine = after(from(message, take), [slot(false)], 100).session;
  expect(after(inLine, [slot(false)], 200).session.queued_at).toEqual(new Date(100));
  expect(after(inLine, [release([aMessage])])).toMatchObject({ phase: "queued", owner: "free", wake: ["line"] });
  expect(after(inLine, [release([aMessage, anInterrupt])]).owner).toBe("due");
  expect(after(inLine, [slot()]).session).toMatchObject({ slot: true, queued_at: null });
});

test.each([
  ["nothing", [], "idle", []],
  ["a message", [aMessage], "queued", []],
  ["two interrupts and a message", [anInterrupt, aMessage, { ...anInterrupt, id: "j" }], "queued", ["i"]],
  ["two interrupts", [anInterrupt, { ...anInterrupt, id: "j" }], "idle", ["i", "j"]],
])("with %s in the inbox, a turn's end leaves the session as that calls for", (_, inbox, phase, processed) => {
  expect(after(RUNNING, [end(...inbox)])).toMatchObject({
    ...{ phase, processed, wake: ["line"], told: ["session.usage", "session.status_idle"] },
    session: { turn: null, slot: false },
  });
});

test("a failed turn says why first, and an ephemeral session ends with its turn", () => {
  const ended = after({ ...RUNNING, lifecycle: "ephemeral" }, [{ ...end(), ending: failure("No.") }, message, begin]);
  expect(ended.phase).toBe("terminated");
  expect(ended.told).toEqual(["session.error", "session.usage", "session.status_idle", "session.status_terminated"]);
});

test("a turn that waits gives up its slot and its worker, and an answer or an interrupt queues it again", () => {
  const parked = after(RUNNING, [ask(), release()]);
  expect(parked).toMatchObject({ phase: "waiting", owner: "free", wake: ["line"], session: { slot: false } });
  for (const change of [answer, interrupt])
    expect(after(parked.session, [change])).toMatchObject({
      ...{ phase: "queued", owner: "due", wake: ["job"], told: ["session.status_running"] },
    });
});

test("a turn that an earlier release pinned to its process is recovered if its worker dies", () => {
  const { session } = after(RUNNING, [ask()]);
  const pinned = { ...session, slot: true, turn: { ...session.turn, pinned: true } };
  expect([isParked(session), isParked(pinned)]).toEqual([true, false]);
  expect(after(pinned, [take]).phase).toBe("recovering");
  expect(after(RUNNING, [ask(), take]).phase).toBe("waiting");
});

test("a spent budget is reported with the usage, and is forgotten once the turn goes on", () => {
  const capped = after(RUNNING, [broke]);
  expect(capped).toMatchObject({ told: ["session.usage", "session.status_idle"], session: { capped: true } });
  expect(after(capped.session, [answer]).session.capped).toBe(false);
});

test("crashes are counted until the next step, are announced once, and a handover is none", () => {
  const twice = after(RUNNING, [crash, take, handover]);
  expect(twice).toMatchObject({ phase: "recovering", told: ["session.status_rescheduled"] });
  expect(twice.session).toMatchObject({ epoch: 2, turn: { crashes: 2 } });
  expect(after(twice.session, [resume, step])).toMatchObject({ phase: "running", session: { turn: { crashes: 0 } } });
});

test("a delayed turn says what it waits for, and has no job until its time or an interrupt", () => {
  const delayed = after(RUNNING, [delay, release()], 1000);
  expect(delayed).toMatchObject({ owner: "free", told: ["session.error", "session.status_rescheduled"] });
  expect(delayed.session).toMatchObject({
    retry_at: new Date(6000),
    slot: false,
    active_ms: 1000,
    turn: { delays: 1 },
  });
  expect(after(delayed.session, [retry])).toMatchObject({ wake: ["job"], session: { retry_at: null } });
  expect(after(delayed.session, [interrupt]).wake).toEqual(["job"]);
});

test("a worker that leaves in mid-turn hands the turn over with a job", () => {
  expect(after(RUNNING, [release([], { leaving: true })])).toMatchObject({ phase: "recovering", wake: ["job"] });
});

test("a turn that was opened as its worker let go queues again, with no event and with its clock stopped", () => {
  const { session, ...released } = after(RUNNING, [release([], { later: true })], 5);
  expect(released).toMatchObject({ phase: "queued", wake: ["line", "job later"], told: [] });
  expect(activeMs(session, 60_000)).toBe(5);
});

test("only running time counts: not a wait, and not the silence of a dead worker", () => {
  const waited = after(after(RUNNING, [ask()], 300).session, [answer, slot()], 9000).session;
  expect(activeMs(waited, 9100)).toBe(400);
  expect(after({ ...RUNNING, updated_at: new Date(50) }, [crash], 10_000).session.active_ms).toBe(50);
});

test("only a sleeping, idle session is started ahead, and only one at rest is archived", () => {
  expect(after(NEW, [warm]).wake).toEqual(["job ahead"]);
  expect([from(take), from(message), from(archive)].flatMap((session) => after(session, [warm]).wake)).toEqual([]);
  expect(after(RUNNING, [archive]).session).toEqual(RUNNING);
  expect(after(RUNNING, [ask(), archive, message])).toMatchObject({ phase: "idle", session: { turn: null } });
});

test("whatever happens, a session moves along the diagram, and work that nobody holds has a job or a reason", () => {
  const EDGES = {
    idle: ["queued"],
    queued: ["running", "waiting", "recovering", "idle"],
    running: ["idle", "queued", "waiting", "recovering"],
    waiting: ["queued", "running", "recovering", "idle"],
    recovering: ["running", "queued", "waiting", "idle"],
  };
  const byAnyone = [message, interrupt, answer, retry, archive, summon, warm, take];
  const byHolder = [slot(), slot(false), begin, step, ask(), ask(true), broke, crash, delay, resume, end(), release()];
  const seen = new Set();
  const changes = fc.array(fc.constantFrom(...byAnyone, ...byHolder), { maxLength: 60, size: "max" });
  const holds = fc.property(changes, (all) => {
    let [session, inbox] = [NEW, []];
    for (const change of all) {
      if (byHolder.includes(change) && !session.holder) continue;
      if ((change === begin && inbox.length === 0) || (change === message && session.archived_at)) continue;
      if (change === archive && inbox.length > 0) continue;
      if (change === message) inbox = [...inbox, aMessage];
      const next = after(session, [{ ...change, inbox }]);
      inbox = inbox.slice(next.processed.length);
      if (next.phase !== phaseOf(session)) expect(EDGES[phaseOf(session)]).toContain(next.phase);
      if (ownershipOf(session) !== "due" && next.owner === "due") expect(next.wake.join()).toContain("job");
      session = next.session;
      seen.add(next.phase);

      if (next.phase === "idle") expect([inbox, session.slot, session.capped]).toEqual([[], false, false]);
      if (next.owner === "free" && next.phase !== "idle")
        expect(isParked(session) || session.queued_at || session.retry_at).toBeTruthy();
    }
  });
  fc.assert(holds, { seed: 12, numRuns: 400 });
  expect(seen.size).toBe(5);
});
