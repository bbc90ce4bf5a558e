import { expect, test } from "vitest";
import { applyEdits } from "./apply-edits.ts";
import { Draft } from "./draft.ts";
import { MAX_MEMORIES, sha256 } from "./rules.ts";

const author = { user_id: "ann", session_id: "sesn_1", api_key_id: null, personal: true };

function draftOf(files: Record<string, string>, megabytes = 100) {
  const memories = Object.entries(files).map(([path, content]) => ({
    ...{ ...author, id: `memver ${path}`, memory_id: `mem ${path}` },
    ...{ path, content, sha256: sha256(content), size: content.length },
  }));
  const quota = { megabytes, usedBytes: 0 };
  return new Draft({ store: { id: "memstore_1", tenant_id: "acme" }, memories, quota, author, now: new Date() });
}
const edit = (path: string, was?: string, content?: string) => ({ path, base: was && sha256(was), content });
const held = (draft: Draft) => Object.fromEntries(draft.memories().map(({ path, content }) => [path, content]));
const copy = `/a.conflict-${sha256("ours").slice(0, 8)}`;

test.each([
  ["a change to what nobody else changed", { "/a": "old" }, edit("/a", "old", "ours"), { "/a": "ours" }, []],
  ["the change that somebody else made too", { "/a": "ours" }, edit("/a", "old", "ours"), { "/a": "ours" }, []],
  ["a change to what was deleted", {}, edit("/a", "old", "ours"), { "/a": "ours" }, []],
  ["a deletion of what was deleted", {}, edit("/a", "old"), {}, []],
  ["a deletion of what was changed", { "/a": "theirs" }, edit("/a", "old"), { "/a": "theirs" }, ["conflict"]],
  ["two changes", { "/a": "theirs" }, edit("/a", "old", "ours"), { "/a": "theirs", [copy]: "ours" }, ["conflict"]],
  [
    "two new files",
    { "/a": "theirs" },
    edit("/a", undefined, "ours"),
    { "/a": "theirs", [copy]: "ours" },
    ["conflict"],
  ],
  [
    "a file where there is now a folder",
    { "/a/b": "theirs" },
    edit("/a", undefined, "ours"),
    { "/a/b": "theirs" },
    ["refused"],
  ],
])("%s loses nobody's text unannounced, and a repeat adds nothing", (_, stored, change, after, setbacks) => {
  const draft = draftOf(stored);
  expect([applyEdits(draft, [change]).map(({ is }) => is), held(draft)]).toEqual([setbacks, after]);
  const versions = draft.added.length;
  applyEdits(draft, [change]);
  expect(draft.added).toHaveLength(versions);
});

test("a file that is moved stays the same memory, and stays where it was if the store refuses the move", () => {
  const draft = draftOf({ "/a": "1", "/b": "2" });
  const edits = [edit("/a", "1"), edit("/a/below", undefined, "1"), edit("/b", "2"), edit("/b\n", undefined, "2")];
  expect(applyEdits(draft, edits)).toMatchObject([{ is: "refused", edit: { path: "/b\n" } }]);
  expect(draft.added).toMatchObject([{ memory_id: "mem /a", operation: "modified", path: "/a/below" }]);
  expect(held(draft)).toEqual({ "/a/below": "1", "/b": "2" });
});

test("a full store takes changes, and a new memory once another has gone", () => {
  const draft = draftOf(Object.fromEntries(Array.from({ length: MAX_MEMORIES }, (_, n) => [`/${n}`, "old"])));
  const edits = [edit("/x", undefined, "x"), edit("/y", undefined, "y"), edit("/0", "old"), edit("/1", "old", "new")];
  expect(applyEdits(draft, edits)).toMatchObject([{ edit: { path: "/y" }, reason: expect.stringContaining("2000") }]);
  expect(draft.added.map(({ operation }) => operation)).toEqual(["deleted", "created", "modified"]);
});

test("a tenant that is at its limit can still delete", () => {
  const draft = draftOf({ "/a": "1" }, 0);
  expect(applyEdits(draft, [edit("/a", "1"), edit("/b", undefined, "")])).toMatchObject([{ edit: { path: "/b" } }]);
  expect(held(draft)).toEqual({});
});

test.each([
  ["a", "", "start"],
  ["/", "", "empty"],
  ["/a//b", "", "empty"],
  ["/a/../b", "", '".."'],
  ["/a".repeat(21), "", "20 segments"],
  [`/${"é".repeat(128)}`, "", "255 bytes"],
  [`/${"a".repeat(204)}`.repeat(5), "", "1024 bytes"],
  ["/a\u200b", "", "invisible"],
  ["/a\u2028", "", "invisible"],
  ["/a\ud800", "", "invisible"],
  ["/e\u0301", "", "NFC"],
  ["/a", "é".repeat(51_201), "102402 bytes"],
  ["/a", "\ud83d", "surrogate"],
])("the path or content of case %# is refused with its cause", (path, content, cause) => {
  expect(() => draftOf({}).write(path, content)).toThrow(cause);
});
