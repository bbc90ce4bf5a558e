import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type Anthropic from "@anthropic-ai/sdk";
import type { Config } from "../config/define.ts";
import { loadConfig } from "../config/load.ts";
import { serve } from "../serve.ts";
import type { Confirmation } from "../sessions/log/events.ts";
import { addUser, type Identity } from "./client.ts";
import { isLoopback } from "./loopback.ts";
import { type Script, type ScriptedModel, scriptedModel } from "./scripted-model.ts";
import { eventsAfter, inBackground, say, type Turn, toTurn, waitingIn } from "./turn.ts";

export interface TestServerOptions {
  script: Script;
  /** TENANTRY_* variables. The server is given none from this process. */
  env?: Record<string, string>;
}

export interface TestServer extends AsyncDisposable {
  url: string;
  operatorKey: string;
  model: ScriptedModel;
  as(identity?: Identity): Promise<TestUser>;
  /** Lets running turns finish, stops, and deletes the data. */
  close(): Promise<void>;
}

export interface TestUser {
  key: string;
  /** Anthropic's official client, signed in as this user. */
  client: Anthropic;
  session(agentId: string): Promise<TestSession>;
}

export interface TestSession {
  id: string;
  /** Resolves when the session is idle again. Await one before you send the next. */
  send(text: string): Promise<Turn>;
  /**
   * Decides the first call that waits, as `approver` or else the session's user. Gives the whole turn so far, which still waits if
   * more people must decide. For a call in the background, that is the call and the turn in which the agent hears of it.
   */
  decide(decision: Omit<Confirmation, "type" | "tool_use_id" | "still_needed">, approver?: TestUser): Promise<Turn>;
}

/**
 * Starts the real server in this process, on a temporary database and a scripted model. That model takes the place of
 * every provider, the config's or a tenant's, whose `url` is not on loopback.
 */
export async function testServer(configOrFile: Config | string, options: TestServerOptions): Promise<TestServer> {
  const config = typeof configOrFile === "string" ? await loadConfig(configOrFile) : configOrFile;
  const data = await mkdtemp(join(tmpdir(), "tenantry-test-"));
  return testServerIn(data, config, options, () => rm(data, { recursive: true, force: true }));
}

/** The same on a given data folder. `cleanUp` runs once the server has stopped, or has failed to start. */
export async function testServerIn(
  data: string,
  config: Config,
  { script, env }: TestServerOptions,
  cleanUp?: () => Promise<void>,
): Promise<TestServer> {
  const model = await scriptedModel(script);
  const discard = async (): Promise<void> => {
    await model.close();
    await cleanUp?.();
  };
  const server = await serve(
    config,
    {
      data,
      port: 0,
      env: {
        TENANTRY_LOG_LEVEL: "silent",
        TENANTRY_SPARES: "0",
        TENANTRY_MODEL_KEY: "scripted",
        TENANTRY_MODEL_URL: model.url,
        ...env,
      },
    },
    (url) => !isLoopback(url),
  ).catch(async (error: unknown) => {
    await discard();
    throw error;
  });

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= server.close().finally(discard);
    return closing;
  };
  return {
    url: server.url,
    operatorKey: server.operatorKey,
    model,
    async as(identity?: Identity): Promise<TestUser> {
      const { key, client } = await addUser(server, identity);
      return { key, client, session: (agentId) => openSession(client, agentId) };
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}

async function openSession(client: Anthropic, agent: string): Promise<TestSession> {
  const { id } = await client.beta.sessions.create({ agent, environment_id: "default" });
  let events: Turn["events"] = [];
  const log: Turn["events"] = [];
  return {
    id,
    async send(text) {
      events = await say(client, id, text);
      log.push(...events);
      return toTurn(events);
    },
    async decide(body, approver) {
      const deferred = waitingIn(events) ? undefined : inBackground(log);
      const call = deferred?.id ?? waitingIn(events);
      if (!call) {
        throw new Error("No call waits for a decision. Check that the last turn's stopReason is requires_action.");
      }
      const decide = (): Promise<{ status: string }> =>
        (approver?.client ?? client).post(`/v1/approvals/${call}`, { body });
      const after = await eventsAfter(client, id, decide, ({ status }) => status !== "pending");
      log.push(...after);
      events = [...(deferred ? [deferred] : events), ...after];
      return toTurn(events);
    },
  };
}
