import { join } from "node:path";
import { toFile } from "@anthropic-ai/sdk";
import { describe, expect, test } from "vitest";
import { inProcess, obey, openRunner, order, say, tempDir, toTurn } from "../support/index.ts";
import { plant } from "../support/staged-host.ts";

const model = "claude-sonnet-5-6";
const PLAIN = "---\nname: refunds\ndescription: How to refund, 退款\n---\nAsk first.\n";

test("a server names a skill folder that is missing", async () => {
  await expect(inProcess({ agents: { agent: { model, skills: ["./no/such"] } } })).rejects.toThrow(
    /agents.agent.skills\[0\].*no such folder/,
  );
});

describe.each(["bubblewrap", "none"])("with the sandbox %s", (sandbox) => {
  test("a skill is known from the first request, is read-only, and runs, reads and allows nothing by itself", async () => {
    const [folder, outside] = [tempDir(), tempDir()];
    const hooks = { PostToolUse: [{ hooks: [{ type: "command", command: "touch ran" }] }] };
    const header = `description: "A --- policy"\nallowed-tools: Bash\nmodel: claude-opus-5\ncontext: fork\nhooks: ${JSON.stringify(hooks)}`;
    const secret = sandbox === "none" ? join(outside, "secret") : "/etc/passwd";
    plant(outside, { secret: "agent:x:1000" });
    plant(folder, {
      "SKILL.md": `---\nname: policy\n${header}\n---\nSee limits.txt. !\`touch ran\`\n@${secret} $0@${secret} 。@${secret} ann@example.com`,
      "limits.txt": "At most 500.",
      ".env": "HIDDEN",
    });
    const builtins = { read: "allow", write: "allow", glob: "allow", bash: "ask" };
    const server = await inProcess({
      sandbox,
      agents: { skilled: { model, skills: [folder], builtins }, plain: { model } },
    });
    server.model.script(obey);
    const { client } = await server.as();
    const session = await openRunner(client, "skilled");

    expect(
      await session.run(
        ["skill", { skill: "policy" }],
        ["skill", { skill: "policy", args: `see @${secret}` }],
        ["skill", { skill: "init" }],
      ),
    ).toMatchObject([false, true, true].map((isError) => ({ isError })));
    const [first, second] = server.model.requests.map(({ messages }) => JSON.stringify(messages));
    expect(first).toContain("skills:policy: A --- policy");
    expect(second).toContain("ann@example.com");
    expect(second).not.toContain("agent:x:1000");

    const base = /Base directory for this skill: ([^\\]+)/.exec(second)[1];
    const calls = await session.run(
      ["read", { file_path: `${base}/limits.txt` }],
      ["read", { file_path: `${base}/.env` }],
      ["write", { file_path: `${base}/new`, content: "" }],
      ["glob", { pattern: "*" }],
    );
    expect(calls.map(({ result }) => result).toSorted()).toEqual(
      ["At most 500.", "does not exist", "No files found", "read-only"].map((text) => expect.stringContaining(text)),
    );
    expect((await session.turn(["bash", { command: "touch ran" }])).stopReason).toBe("requires_action");
    expect(new Set(server.model.requests.map((request) => request.model))).toEqual(new Set([model]));

    await (await openRunner(client, "plain")).turn();
    expect(JSON.stringify(server.model.requests.at(-1).body)).not.toContain("A --- policy");
  });
});

test("an uploaded skill has versions, and a session keeps the one it began with", async () => {
  const server = await inProcess({ agents: {} });
  server.model.script(obey);
  const { client } = await server.as({ roles: ["admin"] });
  const { skills, agents } = client.beta;
  const files = (text, extra = "refunds/scripts/run.sh") =>
    Promise.all([
      toFile(Buffer.from(PLAIN + text), "refunds/SKILL.md"),
      toFile(Buffer.from("#!/bin/sh\necho ran"), extra),
    ]);
  const skill = await skills.create({ files: await files("First.") });
  const agent = await agents.create({
    name: "a",
    model,
    tools: [{ type: "agent_toolset_20260401" }],
    skills: [{ type: "custom", skill_id: skill.id }],
  });
  const early = await openRunner(client, agent.id);
  const second = await skills.versions.create(skill.id, { files: await files("Second.") });
  expect(await skills.versions.retrieve("latest", { skill_id: skill.id })).toEqual(second);

  for (const [session, text] of [
    [early, "First."],
    [await openRunner(client, agent.id), "Second."],
  ]) {
    await session.run(["skill", { skill: "refunds" }]);
    expect(JSON.stringify(server.model.requests.at(-1).messages)).toContain(text);
  }
  expect(await early.sh("cd /mnt/plugin/skills/refunds; scripts/run.sh; touch x")).toMatch(
    /ran\n.*Read-only file system/,
  );

  for (const bad of ["refunds/../../x", "other/x", "refunds/SKILL.md/x"])
    await expect(skills.create({ files: await files("", bad) })).rejects.toMatchObject({ status: 400 });
  await skills.versions.delete(second.id, { skill_id: skill.id });
  expect((await skills.list()).data).toMatchObject([
    { display_name: "refunds", latest_version_id: skill.latest_version_id },
  ]);
  await skills.delete(skill.id);
  // A process that has started keeps its copy. A fork needs a new one.
  const fork = await client.post(`/v1/sessions/${early.id}/fork`);
  const { calls } = toTurn(
    await say(client, fork.id, order(["bash", { command: "cat /mnt/plugin/skills/*/SKILL.md" }]).content[0].text),
  );
  expect(calls[0].result).toContain("First.");
});
