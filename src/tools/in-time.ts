const LIMIT_MS = 5000;

export class TooSlow extends Error {}

/** Waits for the operator's code, but not for ever. */
export async function inTime<T>(work: () => T | Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new TooSlow(`It did not answer within ${LIMIT_MS} ms.`)), LIMIT_MS);
  });
  try {
    return await Promise.race([work(), timeUp]);
  } finally {
    clearTimeout(timer);
  }
}
