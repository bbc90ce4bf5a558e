import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SKILL_LIMITS } from "../../agents/skill.ts";

const POLL_MS = 40;
/** However many files there are, looking at them takes no more of a processor than this. */
const MAX_SHARE = 0.05;

/**
 * Watches by looking again and again. Unlike the system's own events, that works the same for a file that is saved by rename,
 * deleted and restored, not there yet, or in a folder that a container or a network mounts.
 */
export class Watched {
  readonly #all = new Map<string, { read(): string; seen: string }>();

  file(path: string): void {
    this.value(path, () => stampOf(path));
  }

  skill(folder: string): void {
    this.value(folder, () => stampsIn(folder).join());
  }

  /** A change is anything else than `read` gives now. A name that is watched already stays as it is. */
  value(name: string, read: () => string): void {
    if (!this.#all.has(name)) this.#all.set(name, { read, seen: read() });
  }

  /** Gives the names of what has changed since the last call, once the changes have paused. Gives none after `stop`. */
  async changes(stop: AbortSignal): Promise<string[]> {
    const changed = new Set<string>();
    while (!stop.aborted) {
      const began = performance.now();
      const fresh = this.#look();
      if (fresh.length === 0 && changed.size > 0) return [...changed];
      for (const name of fresh) changed.add(name);
      await sleep(Math.max(POLL_MS, Math.min(1000, (performance.now() - began) / MAX_SHARE)));
    }
    return [];
  }

  #look(): string[] {
    return [...this.#all].flatMap(([name, entry]) => {
      const before = entry.seen;
      entry.seen = entry.read();
      return entry.seen === before ? [] : [name];
    });
  }
}

function stampOf(path: string): string {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return "";
  }
}

/** Hidden files are no part of a skill, and editors keep their own among them. */
function stampsIn(folder: string, stamps: string[] = []): string[] {
  try {
    for (const name of readdirSync(folder)) {
      const path = join(folder, name);
      if (name.startsWith(".") || stamps.length > SKILL_LIMITS.files) continue;
      if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) stampsIn(path, stamps);
      else stamps.push(`${path} ${stampOf(path)}`);
    }
  } catch {
    // It is not there, or not a folder. Loading it says which.
  }
  return stamps;
}
