import { query } from "@anthropic-ai/claude-agent-sdk";
import { expect, test } from "vitest";
import { postgresSessionStore } from "../../src/session-store.ts";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { builtEnvironment, conversation, defer, freshDatabase, tempDir } from "../support/index.ts";

test("a plain query() resumes from the exported store on a machine that has never seen the session", async () => {
  const store = await postgresSessionStore(await freshDatabase());
  const model = await scriptedModel(["One.", "Two."]);
  defer(store.close);
  defer(model.close);
  const cwd = tempDir();
  const ask = async (prompt, resume) => {
    const env = {
      ...builtEnvironment(),
      CLAUDE_CONFIG_DIR: tempDir(),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_API_KEY: "scripted",
    };
    let id;
    const options = { cwd, env, resume, sessionStore: store, tools: [], settingSources: [] };
    for await (const message of query({ prompt, options })) id = message.session_id;
    return id;
  };
  await ask("Second", await ask("First"));
  expect(conversation(model.requests.at(-1))).toEqual(["user: First", "assistant: One.", "user: Second"]);
});
