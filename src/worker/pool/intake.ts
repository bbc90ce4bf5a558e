/** The share of its capacity by which a full worker goes over it, for tenants that have nothing running there. */
const RESERVE = 0.1;
/** Few enough that a burst spreads over all workers. */
const BATCH = 4;

/**
 * What a held session takes of its worker. "starting": a processor, for its process's start. "live": the memory of a process.
 * "stalled": neither, as it waits on a file store or an MCP server.
 */
export type Load = "starting" | "live" | "stalled";

export interface Intake {
  /** How many jobs to take now. */
  count: number;
  /** The tenants whose jobs stay on the queue. */
  except: string[];
}

/** Which jobs a worker takes. `evictable` of its sessions can be put to sleep to make room. */
export function intake(
  held: readonly { tenant: string; load: Load }[],
  { capacity, evictable, maxStarting }: { capacity: number; evictable: number; maxStarting: number },
): Intake {
  const tenantsOf = (...loads: Load[]): string[] =>
    held.filter(({ load }) => loads.includes(load)).map(({ tenant }) => tenant);
  const [starting, stalled] = [tenantsOf("starting"), tenantsOf("stalled")];
  const oneExcept = (...tenants: string[]): Intake => ({ count: 1, except: [...new Set(tenants)] });
  const room = capacity - held.length + evictable;
  const starts = maxStarting - starting.length;
  if (room > 0 && starts > 0) return { count: Math.min(BATCH, room, starts), except: [] };

  // From here on, a tenant's backlog holds up only that tenant.
  if (new Set(starting).size >= maxStarting) return { count: 0, except: [] };
  if (room > 0) return oneExcept(...starting);
  // Stalled sessions will want their places in the end, so only so many are lent out.
  if (room + Math.min(stalled.length, capacity) > 0) return oneExcept(...stalled, ...(starts > 0 ? [] : starting));
  return room + Math.ceil(capacity * RESERVE) > 0
    ? oneExcept(...held.map(({ tenant }) => tenant))
    : { count: 0, except: [] };
}
