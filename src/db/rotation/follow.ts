// How running processes keep up with a rotation. It is for their sake only: the database refuses what a late one would write.
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database } from "../database.ts";
import { notify } from "../notices.ts";
import { type Secrets, secretCheck } from "../secret.ts";
import { outdatedSecret } from "./installed-secrets.ts";

/** The table `installation` has changed. */
export const ROTATION_TOPIC = "rotation";
const ASK_TOPIC = "rotation:who-lacks";
const ANSWER_TOPIC = "rotation:lacks";
const RETRY_MS = 1000;

/** Keeps `secrets` current until the returned function is called. */
export function followRotation(db: Database, secrets: Secrets, report: (error: Error) => void): () => void {
  let retry: NodeJS.Timeout | undefined;
  let stopped = false;
  const refresh = (): void => {
    clearTimeout(retry);
    secrets.refresh().then(
      () => secrets.outdated && report(outdatedSecret()),
      (error: Error) => {
        if (stopped) return;
        report(error);
        retry = setTimeout(refresh, RETRY_MS).unref();
      },
    );
  };
  const answer = (check: string): void => {
    if (!check || secrets.held.some((secret) => secretCheck(secret) === check)) return;
    notify(db.queries, ANSWER_TOPIC, `pid ${process.pid} on ${hostname()}`).catch(report);
  };
  const listeners = [db.listen(ROTATION_TOPIC, refresh), db.listen(ASK_TOPIC, answer)];
  return () => {
    stopped = true;
    clearTimeout(retry);
    for (const stopListening of listeners) stopListening();
  };
}

/** The processes that say within `ms` that they lack the secret. */
export async function whoLacks(db: Database, secret: string, ms: number): Promise<string[]> {
  const names: string[] = [];
  const stopListening = db.listen(ANSWER_TOPIC, (name) => name && names.push(name));
  await notify(db.queries, ASK_TOPIC, secretCheck(secret))
    .then(() => sleep(ms))
    .finally(stopListening);
  return names;
}
