import { constants } from "node:os";

/** One Ctrl-C can arrive twice: from the terminal, and passed on by npm. */
const ECHO_MS = 200;

/** Resolves on the first SIGTERM or SIGINT. A second one exits at once. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    let first: number | undefined;
    for (const signal of ["SIGTERM", "SIGINT"] as const) {
      process.on(signal, () => {
        if (first === undefined) {
          first = performance.now();
          console.error("Stopping once running turns finish. Send the signal again to stop now.");
          resolve();
        } else if (performance.now() - first > ECHO_MS) process.exit(128 + constants.signals[signal]);
      });
    }
  });
}
