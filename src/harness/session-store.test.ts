import { query } from "@anthropic-ai/claude-agent-sdk";
import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { builtEnvironment, conversation, databases, defer, freshDatabase, tempDir } from "../../test/support/index.ts";
import { openDatabase } from "../db/open-database.ts";
import { postgresSessionStore } from "../session-store.ts";
import { scriptedModel } from "../testing/scripted-model.ts";
import { sessionStore } from "./session-store.ts";

describe.each(databases)("on the %s database", (kind) => {
  let db;
  beforeAll(async () => {
    const url = kind === "postgres" ? await freshDatabase() : undefined;
    db = await openDatabase({ url, dataFolder: tempDir(), report: () => {} });
  });
  afterAll(() => db.close());
  const emptyStore = async () => {
    await db.queries.deleteFrom("transcripts").execute();
    return sessionStore(db.queries);
  };

  runSessionStoreConformance(emptyStore, { test });

  test("a repeated append adds nothing, and any string comes back as it went in", async () => {
    const store = await emptyStore();
    const key = { projectKey: "p", sessionId: "s" };
    const entries = [{ type: "user", uuid: "1", text: "a\0b \ud800 退款" }];
    await store.append(key, entries);
    await store.append(key, entries);
    expect(await store.load(key)).toEqual(entries);
  });
});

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
