// All the text in real requests that no agent's author wrote. The author's and the user's own words are in capitals.
import { createHash } from "node:crypto";
import { expect } from "vitest";
import { plant } from "./staged-host.ts";
import { tempDir } from "./temp-dir.ts";

const look = { description: "DESCRIPTION", input: { type: "object", properties: {} }, run: () => "RESULT" };
const own = { model: "claude-sonnet-5-6", system: "PROMPT", tools: { look } };
const BUILTINS = ["bash", "read", "write", "edit", "glob", "grep", "web_fetch", "web_search"];

export function plainAndFullAgents() {
  const skill = tempDir();
  plant(skill, { "SKILL.md": "---\nname: policy\ndescription: DESCRIPTION\n---\nSKILL\n" });
  const helper = { description: "DESCRIPTION", system: "PROMPT" };
  const full = {
    ...own,
    builtins: Object.fromEntries(BUILTINS.map((name) => [name, "allow"])),
    network: ["example.test"],
    skills: [skill],
    subagents: { plain: helper, shell: { ...helper, tools: ["bash"] } },
    output: { type: "object", properties: {} },
  };
  return { plain: own, haiku: { ...own, model: "claude-haiku-4-5" }, full };
}

const calling = (tool: string, input = {}) => ({ calls: [{ tool, input }] });
const delegating = (subagent_type: string) => calling("agent", { subagent_type, description: "TASK", prompt: "TASK" });

const TOO_LONG = { error: { status: 400, message: "prompt is too long: 250000 tokens > 200000 maximum" } };

/** The SDK speaks up after several steps with no word to the user. */
const SCRIPTS = {
  plain: [...Array(6).fill(calling("look")), { text: "ANSWER", usage: { input_tokens: 990_000 } }],
  haiku: [calling("look"), calling("look"), TOO_LONG],
  full: [
    ...[calling("skill", { skill: "policy" }), calling("bash", { command: "mkdir sub; cd sub; echo RESULT" })],
    ...[delegating("plain"), "ANSWER", delegating("shell"), "ANSWER", "ANSWER", calling("structured_output")],
  ],
};

function textsIn({ system = [], tools = [], messages }): string[] {
  const textOf = (block) =>
    typeof block === "string" ? block : (block.text ?? [block.content ?? []].flat().map(textOf).join("\n"));
  return [
    ...system.map(({ text }) => `[prompt] ${text}`),
    ...tools.map(
      ({ name, description, input_schema }) => `[tool ${name}] ${description}\n${JSON.stringify(input_schema)}`,
    ),
    ...messages
      .filter(({ role }) => role !== "assistant")
      .flatMap(({ role, content }) => [content].flat().map((block) => `[${role}] ${textOf(block)}`)),
  ];
}

const withoutWhatVaries = (text: string) =>
  text
    .replace(/(?<=\s)\/\S*?\/?\b(workspace|outputs|uploads|plugin)\b/g, "…/$1")
    .replace(/\d{4}-\d\d-\d\d/g, "(today)")
    .replace(/sthr_\w+|(?<=agentId: )\w+|(?<=(tokens|_ms): )\d+/g, "(varies)");

/** A long text is the SDK's to publish, so it is pinned by its digest. */
const brief = (text: string) =>
  text.length < 400
    ? text
    : `${text.slice(0, 70).replaceAll("\n", " ")}… (${text.length} characters, ${createHash("sha256").update(text).digest("hex").slice(0, 16)})`;

/** Runs each of those agents, and compares what its model was sent with the file that the manual points to. */
export async function expectOnlyKnownText(server) {
  const user = await server.as();
  const sections = [];
  for (const [agent, script] of Object.entries(SCRIPTS)) {
    const from = server.model.requests.length;
    server.model.script([...script, "<summary>SUMMARY</summary>", "ANSWER"]);
    const session = await user.session(agent);
    for (const text of agent === "plain" ? ["QUESTION", "QUESTION"] : ["QUESTION"])
      expect(await session.send(text)).toMatchObject({ stopReason: "end_turn" });
    for (const kind of ["main", "compaction", "subagent"]) {
      const requests = server.model.requests.slice(from).filter((request) => request.kind === kind);
      const texts = new Set(requests.flatMap(({ body }) => textsIn(body).map(withoutWhatVaries).map(brief)));
      if (texts.size > 0) sections.push(`==== ${agent}: ${kind}`, ...texts);
    }
  }
  await expect(`${sections.join("\n")}\n`).toMatchFileSnapshot(
    new URL("../fixtures/sdk-text.txt", import.meta.url).pathname,
  );
}
