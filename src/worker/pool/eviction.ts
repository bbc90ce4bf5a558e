/** The share of a worker's places that one user's idle long-running sessions keep against others' need for room. */
const USER_SHARE = 0.25;

/** A session that a worker holds with nothing to do. */
export interface Idle {
  tenant: string;
  user: string;
  idleSince: number;
  /** Whether it is long-running and has run, so that sleep would end what its shell left running. */
  keepsProcess: boolean;
}

/** Each list is in the order in which its sessions go. */
export interface Evictable<Session> {
  /** They lose nothing by sleeping. */
  freely: Session[];
  /** Long-running sessions past a cap. They go only for a session that has found no other place. */
  lastResort: Session[];
}

/**
 * Which idle sessions may be put to sleep to make room. A user keeps their latest long-running sessions up to a share of the
 * worker, and all users together leave one place, so that some session can be served at any capacity.
 */
export function evictable<Session extends Idle>(idle: readonly Session[], capacity: number): Evictable<Session> {
  const latestFirst = idle.toSorted((a, b) => b.idleSince - a.idleSince);
  const perUser = Math.max(1, Math.floor(capacity * USER_SHARE));
  const byUser = inTurns(
    latestFirst.filter(({ keepsProcess }) => keepsProcess),
    ({ tenant, user }) => `${tenant} ${user}`,
  );
  const [withinShare, pastShare] = [byUser.slice(0, perUser).flat(), byUser.slice(perUser).flat()];
  const pastAll = inTurns(withinShare, ({ tenant }) => tenant)
    .flat()
    .slice(capacity - 1);
  return {
    freely: latestFirst.filter(({ keepsProcess }) => !keepsProcess).reverse(),
    lastResort: [...pastAll, ...pastShare].reverse(),
  };
}

/** Every owner's first session, then every owner's second, and so on. Whoever has the most is last. */
function inTurns<Session>(sessions: readonly Session[], ownerOf: (session: Session) => string): Session[][] {
  const counts = new Map<string, number>();
  const turns: Session[][] = [];
  for (const session of sessions) {
    const turn = counts.get(ownerOf(session)) ?? 0;
    counts.set(ownerOf(session), turn + 1);
    turns[turn] = [...(turns[turn] ?? []), session];
  }
  return turns;
}
