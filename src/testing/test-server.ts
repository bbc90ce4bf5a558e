import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type Anthropic from "@anthropic-ai/sdk";
import type { SessionCreateParams } from "@anthropic-ai/sdk/resources/beta/sessions/sessions";
import type { Config } from "../config/define.ts";
import { loadConfig } from "../config/load.ts";
import type { Services } from "../gateway/services.ts";
import { startGateway } from "../gateway/start-gateway.ts";
import { startServer } from "../start-server.ts";
import { addUser, type Identity } from "./client.ts";
import { type TestClock, testClock } from "./clock.ts";
import { isLoopback } from "./loopback.ts";
import { type Script, type ScriptedModel, scriptedModel } from "./scripted-model.ts";
import { type TestSession, testSession } from "./test-session.ts";

export interface TestServerOptions {
  script: Script;
  /** TENANTRY_* variables. The server is given none from this process. */
  env?: Record<string, string>;
}

export interface TestServer extends AsyncDisposable {
  url: string;
  operatorKey: string;
  model: ScriptedModel;
  clock: TestClock;
  as(identity?: Identity): Promise<TestUser>;
  /** Lets running turns finish, stops, and deletes the data. */
  close(): Promise<void>;
}

export interface TestUser {
  key: string;
  /** Anthropic's official client, signed in as this user. */
  client: Anthropic;
  /** Starts a session. `fields` are those of `POST /v1/sessions`, such as `metadata`. */
  session(agentId: string, fields?: Partial<SessionCreateParams>): Promise<TestSession>;
  /** A session that exists, such as one that a schedule has started. */
  open(sessionId: string): TestSession;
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
  let services!: Services;
  const { gateway, operatorKey, ...server } = await startServer(config, {
    data,
    env: {
      TENANTRY_LOG_LEVEL: "silent",
      TENANTRY_SPARES: "0",
      TENANTRY_MODEL_KEY: "scripted",
      TENANTRY_MODEL_URL: model.url,
      ...env,
    },
    diverts: (url) => !isLoopback(url),
    openGateway(given) {
      services = given;
      return startGateway({ ...given, host: "127.0.0.1", port: 0 });
    },
  }).catch(async (error: unknown) => {
    await discard();
    throw error;
  });
  const { release, ...clock } = testClock(services);

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= server.close().finally(release).finally(discard);
    return closing;
  };
  return {
    url: gateway.url,
    operatorKey,
    model,
    clock,
    async as(identity?: Identity): Promise<TestUser> {
      const { key, client } = await addUser({ url: gateway.url, operatorKey }, identity);
      const open = (id: string): TestSession => testSession(client, id);
      const session: TestUser["session"] = async (agent, fields) =>
        open((await client.beta.sessions.create({ agent, environment_id: "default", ...fields })).id);
      return { key, client, session, open };
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
