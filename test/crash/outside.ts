import { setTimeout as sleep } from "node:timers/promises";
import { faultProxy, type Treatment } from "../support/fault-proxy.ts";
import { sdkServer } from "../support/mcp-server.ts";
import { s3Environment, startS3 } from "../support/s3.ts";
import { startSuppliers } from "../support/suppliers.ts";
import { seeded } from "./random.ts";
import { SILENCE_MS } from "./silence.ts";

const inputSchema = { type: "object" };
const TOOLS = [
  { name: "track", inputSchema, annotations: { readOnlyHint: true } },
  { name: "ship", inputSchema },
  { name: "cancel", inputSchema },
];
const OUTAGE_MS = 4000;

/**
 * A real S3 server and a real MCP server, each behind a proxy with seeded faults. "brief" ones touch one request.
 * "lasting" adds outages, reads that hang, and attachments that can never be read, which all make a run much longer.
 */
export async function startOutside(faults: "none" | "brief" | "lasting") {
  const [s3, mcp, suppliers] = await Promise.all([startS3(), sdkServer(TOOLS), startSuppliers()]);
  const effects = [];
  mcp.state.onCall = async ({ arguments: { order, ms }, _meta }) => {
    await sleep(ms / 2);
    effects.push({ order, id: _meta["tenantry/call"].id });
    await sleep(ms / 2);
    return `${order} done`;
  };

  let level = faults;
  const counts = { s3Faults: 0, mcpFaults: 0 };
  const unreliable = (name: keyof typeof counts) => {
    const random = seeded(name);
    let outageEnd = Number.NEGATIVE_INFINITY;
    return async (): Promise<Treatment> => {
      if (level === "none") return "pass";
      // Outages are kept apart, since a call outlasts only a short one.
      if (level === "lasting" && random(100) === 0 && Date.now() > outageEnd + 20_000)
        outageEnd = Date.now() + OUTAGE_MS;
      const fault =
        Date.now() < outageEnd ? 503 : (["slow", "slow", 503, 503, "cut", "cut after"] as const)[random(32)];
      if (!fault) return "pass";
      counts[name]++;
      return fault === "slow" ? sleep(random(500), "pass") : fault;
    };
  };

  const [random, unreadable, treatS3] = [seeded("files"), new Set(), unreliable("s3Faults")];
  let hanging = false;
  const store = await faultProxy(s3.url, async ({ method, url, body }) => {
    if (method === "PUT" && level === "lasting" && `${body}`.startsWith("%PDF") && random(15) === 0)
      unreadable.add(url);
    if (method === "GET" && unreadable.has(url)) return 503;
    if (method === "GET" && level === "lasting" && !hanging && random(100) === 0) {
      hanging = true;
      await sleep(SILENCE_MS + 10_000, undefined, { ref: false });
      hanging = false;
    }
    return treatS3();
  });
  const crm = await faultProxy(mcp.url, unreliable("mcpFaults"));

  return {
    env: { ...s3Environment({ ...s3, url: store.url }), MCP_URL: crm.url, ...suppliers.env },
    api: suppliers.api,
    effects,
    counts,
    /** Starts no more faults. */
    calm() {
      level = "none";
    },
  };
}
