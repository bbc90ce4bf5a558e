import { startNetworkProxy } from "../../egress/network-proxy.ts";
import { matchesHost } from "../../net/hosts.ts";
import { auditConnections } from "../process/audit-connections.ts";
import type { Occasion, Site } from "../provisions/provision.ts";

/** Over plain http each request counts, and a large npm tree takes thousands. */
const REQUESTS_PER_MINUTE = 12_000;
const SHOWN_REFUSALS = 3;

/** Serves an install its way to `hosts`, on its session's record. The set that it gives collects the reasons for what it refuses. */
export async function startInstallProxy(
  { context, lease }: Occasion,
  { socket, hosts, later }: { socket: string; hosts: readonly string[]; later: Site["later"] },
): Promise<ReadonlySet<string>> {
  const connections = auditConnections(context, lease);
  later(() => connections.close());
  const refusals = new Set<string>();
  const allowed = (host: string, port: number): boolean => matchesHost(hosts, host, port);
  const proxy = await startNetworkProxy({
    socket,
    allowed,
    guard: context.guard,
    perMinute: REQUESTS_PER_MINUTE,
    record({ host, port, reason }) {
      const unlisted = `${host.slice(0, 255)}:${port} is not among the registries. The operator can add it to a registry's files.`;
      if (reason && refusals.size < SHOWN_REFUSALS) refusals.add(allowed(host, port) ? reason : unlisted);
      return connections.record({ host, port, reason });
    },
  });
  later(proxy.close);
  await context.sandbox.handOver(socket);
  return refusals;
}
