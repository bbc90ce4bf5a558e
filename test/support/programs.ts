import { dirname } from "node:path";
import { type Child, startChild } from "./child.ts";
import { defer } from "./cleanup.ts";
import { rememberDescendants } from "./processes.ts";
import { tempDir } from "./temp-dir.ts";

/** An environment with nothing of this process's but Node. */
export function builtEnvironment(): { PATH: string; HOME: string; TMPDIR: string } {
  return { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: tempDir(), TMPDIR: tempDir() };
}

/** Starts programs that are killed with the current scope, along with any process that they leave behind. */
export function programGroup(): { start: typeof startChild } {
  const children: Child[] = [];
  const sweeps: (() => void)[] = [];
  defer(async () => {
    await Promise.all(children.map((child) => child.kill("SIGKILL")));
    for (const sweep of sweeps) sweep();
  });
  return {
    start(command, options) {
      const started = startChild(command, options);
      let running = true;
      const exited = started.exited.finally(() => {
        running = false;
      });
      const kill: Child["kill"] = (signal) => {
        if (running) sweeps.push(rememberDescendants(started.pid));
        return started.kill(signal);
      };
      const child = { ...started, exited, kill };
      children.push(child);
      return child;
    },
  };
}
