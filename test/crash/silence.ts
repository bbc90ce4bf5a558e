/** Longer than a takeover from a frozen worker, followed by the 20 seconds after which a turn says that it waits for files. */
export const SILENCE_MS = 45_000;

/**
 * Every turn ends or says what it waits for. Give `check` all that a session has streamed, often, for as long as it has
 * a message to answer. It throws once the session has been silent for too long without saying why.
 */
export function watchSilence(name: string) {
  let [last, since] = [undefined, Date.now()];
  return function check(streamed): void {
    // Sending another message is no progress of the session's.
    const latest = streamed.findLast(({ type }) => type !== "user.message");
    if (latest !== last) [last, since] = [latest, Date.now()];
    const saysWhy = last?.stop_reason?.type === "requires_action" || last?.error?.retry_status.type === "retrying";
    if (!saysWhy && Date.now() - since > SILENCE_MS)
      throw new Error(`${name} has had work and said nothing for ${SILENCE_MS} ms, after ${JSON.stringify(last)}`);
  };
}
