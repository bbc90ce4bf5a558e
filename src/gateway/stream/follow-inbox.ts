import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../../db/database.ts";
import { WakeSignal } from "../../db/wake-signal.ts";
import { concerning, INBOXES_TOPIC } from "../../gate/inbox/changes.ts";
import { readSummary, type Viewer } from "../../gate/inbox/summary.ts";
import { streamTopic } from "../../sessions/topics.ts";
import { REVOCATIONS_TOPIC } from "../../tenants/suspensions.ts";
import { frame } from "./event-frames.ts";

/** A notice can be lost, so the inbox is also read this often. It is the time between pings too. */
const LOOK_MS = 15_000;
/** Whatever changes in this time after a look makes one event. */
const REST_MS = 250;
/** A client answers an event with requests that count against its tenant's rate, so a long burst slows them to this. */
const LONGEST_REST_MS = 2000;

/**
 * SSE frames: the viewer's counts at once, and again whenever something that they can see has changed, until `stop` is aborted or
 * the sign-in ends. It reads only as frames are taken, and keeps no backlog.
 */
export async function* followInbox(
  db: Pick<Database, "queries" | "listen">,
  viewer: Viewer,
  stillValid: () => Promise<boolean>,
  stop: AbortSignal,
  report: (error: unknown) => void,
): AsyncGenerator<string> {
  if (stop.aborted) return;
  const wake = new WakeSignal();
  const tenantOf = concerning(viewer.reach);
  /** The tenants with a change since the last look. That may be to a closed approval, which a summary leaves out. */
  const changed = new Set<string>();
  const heard = (notice: string): void => {
    const tenant = notice === "" ? viewer.principal.tenant : tenantOf(notice);
    if (tenant === undefined) return;
    changed.add(tenant);
    wake.raise();
  };
  const unlisten = [db.listen(INBOXES_TOPIC, heard), db.listen(REVOCATIONS_TOPIC, wake.raise)];
  const watched = new Map<string, () => void>();
  const watch = (sessions: readonly string[]): void => {
    const wanted = new Set(stop.aborted ? [] : sessions);
    for (const [id, end] of watched) if (!wanted.delete(id) && watched.delete(id)) end();
    // A notice that starts with "{" is a preview, which is not in the log.
    const logged = (notice: string): unknown => notice.startsWith("{") || wake.raise();
    for (const id of wanted) watched.set(id, db.listen(streamTopic(id), logged));
    // They may have had an event since they were read.
    if (wanted.size > 0) wake.raise();
  };
  stop.addEventListener("abort", () => {
    for (const end of unlisten) end();
    watch([]);
    wake.raise();
  });

  let told: string | undefined;
  /** An outage of the database reads as "nothing new", so the stream outlasts it. */
  async function look(): Promise<string | undefined | false> {
    const tenants = [...changed];
    changed.clear();
    try {
      const { approvals, handoffs, version, sessions, standsIn } = await readSummary(db.queries, viewer, tenants);
      if (!(await stillValid())) return false;
      watch(sessions);
      if (version === told && !standsIn) return undefined;
      told = version;
      return frame({ type: "inbox", approvals, handoffs });
    } catch (error) {
      if (!stop.aborted) report(error);
      for (const tenant of tenants) changed.add(tenant);
      return undefined;
    }
  }

  yield ": open\n\n";
  for (let [sentAt, restMs] = [performance.now(), REST_MS]; !stop.aborted; ) {
    const news = await look();
    if (news === false) return;
    const quietMs = performance.now() - sentAt;
    if (news) restMs = quietMs < 2 * restMs ? Math.min(LONGEST_REST_MS, restMs * 1.25) : REST_MS;
    if (news || quietMs >= LOOK_MS) {
      yield news ?? frame({ type: "ping" });
      sentAt = performance.now();
    }
    await sleep(news ? restMs : REST_MS, undefined, { signal: stop }).catch(() => {});
    await wake.wait(sentAt + LOOK_MS - performance.now());
  }
}
