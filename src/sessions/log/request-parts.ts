// A request mostly repeats the one before it, so only its difference is stored.

/** A request's body, cut ahead of its messages. Each of the two changes at its own end. */
export interface RequestParts {
  head: Buffer;
  messages: Buffer;
}

export interface Difference {
  /** How many bytes at its start are those of the one before. */
  shared: number;
  rest: string;
}

const STRIDE = 4096;

export function differenceOf(before: Buffer | undefined, now: Buffer): Difference {
  let shared = 0;
  if (before) {
    const most = Math.min(before.length, now.length);
    while (shared + STRIDE <= most && now.compare(before, shared, shared + STRIDE, shared, shared + STRIDE) === 0)
      shared += STRIDE;
    while (shared < most && now[shared] === before[shared]) shared++;
  }
  // The rest is stored as text, and so must not begin inside a character.
  while (((now[shared] ?? 0) & 0xc0) === 0x80) shared--;
  return { shared, rest: now.toString("utf8", shared) };
}
