import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import pino from "pino";
import { makeCatalog } from "../../src/agents/catalog.ts";
import { configAgents } from "../../src/agents/config-agents.ts";
import { auditLog } from "../../src/audit/audit.ts";
import { checkConfig } from "../../src/config/check.ts";
import { openBlobs } from "../../src/db/blobs/blobs.ts";
import { secretCipher } from "../../src/db/cipher.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { startGateway } from "../../src/gateway/start-gateway.ts";
import { addressGuard } from "../../src/net/guard.ts";
import { createHoldQueue } from "../../src/sessions/dispatch/hold-jobs.ts";
import { appendEvents, type NewEvent } from "../../src/sessions/log/append-events.ts";
import { Metrics } from "../../src/telemetry/metrics.ts";
import { startTracing } from "../../src/telemetry/tracing.ts";
import { connect } from "../../src/testing/client.ts";
import { defer } from "./cleanup.ts";
import { type databases, freshDatabase, freshDataFolder } from "./database.ts";
import { tempDir } from "./temp-dir.ts";

const lookup = { description: "Find an order.", input: { type: "object" }, run: () => "found" };
const config = {
  agents: {
    support: { model: "claude-sonnet-5-6", system: "Be brief.", tools: { lookup } },
    billing: { model: "claude-sonnet-5-6" },
  },
};

export const message = (text: string) => ({
  type: "user.message" as const,
  content: [{ type: "text" as const, text }],
});

/** The agent and environment of a new session. */
export const support = { agent: "support", environment_id: "default" };

/** A session's stream, on a connection of its own. It reads nothing until the test does. */
export async function rawStream(url: string, key: string, id: string, headers = {}): Promise<IncomingMessage> {
  const request = get(`${url}/v1/sessions/${id}/events/stream`, {
    headers: { "x-api-key": key, ...headers },
    agent: false,
  });
  const [response] = await once(request, "response");
  defer(() => response.destroy());
  return response;
}

export type TestGateway = Awaited<ReturnType<typeof gatewayAlone>>;

/** A gateway in this process with no worker, so the test decides what each session's log holds. */
export async function gatewayAlone(database: (typeof databases)[number], more = {}) {
  const url = database === "postgres" ? await freshDatabase() : undefined;
  const log = pino({ level: "error" });
  const db = await openDatabase({
    url,
    dataFolder: url ? tempDir() : freshDataFolder(),
    report: (error) => log.error(error),
  });
  defer(db.close);
  await createHoldQueue(db.boss);
  const operatorKey = "operator-key";
  const checked = checkConfig({ ...config, ...more });
  const agents = configAgents(checked);
  const secret = "test-secret-0123456789abcdef0123456789";
  const guard = addressGuard(checked.privateHosts);
  defer(guard.close);
  const options = {
    db,
    metrics: new Metrics(),
    tracing: await startTracing(undefined),
    servesApi: true,
    blobs: openBlobs(db.queries, { embedded: db.embedded, dataFolder: tempDir() }),
    config: checked,
    cipher: secretCipher(secret),
    catalog: makeCatalog(checked, agents, true, secret),
    guard,
    secret,
    audit: auditLog(secret),
    operatorKey,
    log,
    host: "127.0.0.1",
    port: 0,
    isReady: () => true,
  };
  const gateway = await startGateway(options);
  defer(gateway.close);
  return {
    url: gateway.url,
    operatorKey,
    operator: connect(gateway.url, operatorKey),
    db,
    options,
    append: (sessionId: string, events: NewEvent[]) => db.transaction((tx) => appendEvents(tx, sessionId, events)),
    /** For what the official client cannot send. A string or bytes go as they are, anything else as JSON. */
    async request(key: string | undefined, route: string, body?: unknown, headers = {}) {
      const [method, path] = route.split(" ");
      const raw = typeof body === "string" || body instanceof Uint8Array;
      const response = await fetch(gateway.url + path, {
        method,
        headers: { ...(key && { "x-api-key": key }), ...headers },
        body: raw ? body : JSON.stringify(body),
      });
      const streams = response.headers.get("content-type")?.startsWith("text/event-stream");
      const text = streams ? ((await response.body?.cancel()) ?? "") : await response.text();
      return {
        status: response.status,
        headers: response.headers,
        text,
        body: response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text,
      };
    },
  };
}
