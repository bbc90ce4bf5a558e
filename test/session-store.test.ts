import { runSessionStoreConformance } from "@anthropic-ai/claude-agent-sdk/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { openDatabase } from "../src/db/open-database.ts";
import { sessionStore } from "../src/harness/session-store.ts";
import { databases, freshDatabase, freshDataFolder } from "./support/index.ts";

describe.each(databases)("on the %s database", (kind) => {
  let db;
  beforeAll(async () => {
    const url = kind === "postgres" ? await freshDatabase() : undefined;
    db = await openDatabase({ url, dataFolder: freshDataFolder(), report: () => {} });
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
