const LIMIT_MS = 5000;

export class TooSlow extends Error {}

/** Waits for the operator's code, but not for ever. */
export async function inTime<T>(work: () => T | Promise<T>, ms = LIMIT_MS): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new TooSlow(`It did not answer within ${ms} ms.`)), ms);
  });
  try {
    return await Promise.race([work(), timeUp]);
  } finally {
    clearTimeout(timer);
  }
}
