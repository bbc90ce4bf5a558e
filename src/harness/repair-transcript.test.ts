import fc from "fast-check";
import { expect, test } from "vitest";
import { repairTranscript, resumable, resumePoint } from "./repair-transcript.ts";

const text = (text: string) => ({ type: "text", text });
const call = (id: string) => ({ type: "tool_use", id, name: "refund", input: {} });
const step = (id: string, ...content) => ({ id, model: "m", content, stop_reason: null, usage: {} });
const resultOf = (id: string) => ({ content: [text(`did ${id}`)], isError: false });
const prompt = { uuid: "prompt", content: [text("Go")] };

const EARLIER = [
  { type: "user", uuid: "hi", parentUuid: null, message: { content: [text("Hi")] } },
  { type: "assistant", uuid: "hello", parentUuid: "hi", message: { id: "msg_0", content: [text("Hello")] } },
];

/** A turn as the CLI writes it: an entry for each block, and each result hanging from its own call. */
function written(steps, finished: string[]) {
  const entries = [{ type: "user", uuid: "prompt", parentUuid: "hello", message: { content: prompt.content } }];
  for (const { id, content } of steps) {
    for (const [n, block] of content.entries()) {
      const uuid = block.id ?? `${id}-${n}`;
      entries.push({ type: "assistant", uuid, parentUuid: entries.at(-1).uuid, message: { id, content: [block] } });
    }
    for (const { id } of content.filter((block) => finished.includes(block.id))) {
      const message = { content: [{ type: "tool_result", tool_use_id: id, ...resultOf(id) }] };
      entries.push({ type: "user", uuid: `${id}-result`, parentUuid: id, message });
    }
  }
  return entries;
}

const nameOf = (block) => block.text ?? (block.id ? `call ${block.id}` : block.content[0].text);

/** Repairs a turn, and gives what a process would resume with: the chain of parents from the resume point. */
function repair(turnSoFar, steps, finished: string[], turn = "goes on") {
  const stored = [...EARLIER, ...turnSoFar];
  const results = new Map(finished.map((id) => [id, resultOf(id)]));
  const { keep, tail, replay } = repairTranscript(stored, { transcriptId: "t", prompt, steps, results, turn });
  const entries = [...stored.slice(0, keep), ...tail];
  const chain = (uuid) => {
    const entry = uuid && entries.find((entry) => entry.uuid === uuid);
    return entry ? [...chain(entry.parentUuid), ...entry.message.content.map(nameOf)] : [];
  };
  const [hi, hello, ...seen] = chain(resumePoint(entries));
  expect([hi, hello], "the turn before").toEqual(["Hi", "Hello"]);
  return { seen, replay: replay?.content.map(nameOf), tail };
}

const batch = step("msg_1", text("On it"), call("A"), call("B"));
const done = step("msg_2", text("Done"));

test("a prompt that was never mirrored is written in, after the turn before", () => {
  expect(repair([], [], [])).toMatchObject({ seen: ["Go"], replay: undefined });
});

test("a step none of whose calls has finished is replayed whole", () => {
  expect(repair(written([batch], []), [batch], [])).toMatchObject({
    seen: ["Go"],
    replay: ["On it", "call A", "call B"],
  });
});

test("a call that finished but was not mirrored is written in with its result, and only the rest are replayed", () => {
  expect(repair(written([batch], []), [batch], ["A"])).toMatchObject({
    seen: ["Go", "On it", "call A", "did A"],
    replay: ["call B"],
  });
});

test("a call whose result was mirrored before the ledger had it is replayed, so that the ledger hears of its end", () => {
  expect(repair(written([batch], ["A", "B"]), [batch], ["B"])).toMatchObject({
    seen: ["Go", "On it", "call B", "did B"],
    replay: ["call A"],
  });
});

test("parallel results are put in one line, so that none falls behind the resume point", () => {
  expect(repair(written([batch], ["A", "B"]), [batch], ["A", "B"])).toMatchObject({
    seen: ["Go", "On it", "call A", "call B", "did A", "did B"],
    replay: undefined,
  });
});

test("the last words are replayed if the turn goes on, and written in if it ends", () => {
  expect(repair(written([done], []), [done], [])).toMatchObject({ seen: ["Go"], replay: ["Done"] });
  expect(repair(written([done], []), [done], [], "ends")).toMatchObject({ seen: ["Go", "Done"], replay: undefined });
});

test("a response that the journal does not have is dropped, with the note that points to it", () => {
  const note = { type: "last-prompt", leafUuid: "msg_2-0" };
  expect(repair([...written([done], []), note], [], []).tail).toMatchObject([{ uuid: "prompt" }]);
});

test("a retold step has a message id of its own, which the CLI will not merge with the first telling", () => {
  const { tail } = repair(written([batch], ["A"]), [batch], ["A", "B"]);
  const idOf = (id) => tail.find(({ message }) => message.content[0].id === id).message.id;
  expect([idOf("A"), idOf("B")]).toEqual(["msg_1", expect.stringMatching(/^msg_1_./)]);
});

test("a process resumes from the last entry of the conversation, and is given no note that a call has started", () => {
  const entries = [{ type: "call-started" }, ...EARLIER, { type: "call-started" }, { type: "summary", uuid: "s" }];
  expect(resumable(entries).map(({ type }) => type)).toEqual(["user", "assistant", "summary"]);
  expect(resumePoint(entries)).toBe("hello");
});

/** Up to three steps of calls, the last of which may be unfinished, and how much of that was mirrored. */
const crashedTurn = fc
  .record({
    shapes: fc.array(fc.record({ speaks: fc.boolean(), calls: fc.integer({ min: 1, max: 3 }) }), {
      minLength: 1,
      maxLength: 3,
    }),
    open: fc.subarray([0, 1, 2]),
    speaksLast: fc.boolean(),
    mirrored: fc.nat(25),
    ends: fc.boolean(),
  })
  .map(({ shapes, open, speaksLast, mirrored, ends }) => {
    const steps = shapes.map(({ speaks, calls }, n) =>
      step(
        `step${n}`,
        ...(speaks ? [text(`text ${n}`)] : []),
        ...Array.from({ length: calls }, (_, at) => call(`${n}.${at}`)),
      ),
    );
    const ids = steps.flatMap(({ content }) => content.flatMap(({ id }) => id ?? []));
    const finished = ids.filter((id) => ends || !open.some((at) => id === `${steps.length - 1}.${at}`));
    if (speaksLast && finished.length === ids.length) steps.push(done);
    const stored = written(steps, ids);
    return {
      steps,
      finished,
      stored: stored.slice(0, mirrored % (stored.length + 1)),
      turn: ends ? "ends" : "goes on",
    };
  });

test("wherever a turn is cut off, each block is told once, each told call has its result, and a second repair agrees", () => {
  const holds = fc.property(crashedTurn, ({ steps, finished, stored, turn }) => {
    const { seen, replay = [], tail } = repair(stored, steps, finished, turn);
    const blocks = steps.flatMap(({ content }) => content.map(nameOf));
    expect([...seen, ...replay].toSorted()).toEqual(["Go", ...blocks, ...finished.map((id) => `did ${id}`)].toSorted());
    expect(seen.filter((name) => name.startsWith("call")).toSorted()).toEqual(finished.map((id) => `call ${id}`));
    for (const id of finished) expect(seen.indexOf(`call ${id}`)).toBeLessThan(seen.indexOf(`did ${id}`));
    if (turn === "ends") expect(replay).toEqual([]);

    const again = repair(tail, steps, finished, turn);
    expect([again.seen, again.replay ?? []]).toEqual([seen, replay]);
  });
  fc.assert(holds, { seed: 12, numRuns: 500 });
});
