/** In bytes. What is undefined, such as a removed entry, counts as none. */
export const totalSize = (all: Iterable<{ size: number } | undefined>): number =>
  [...all].reduce((sum, each) => sum + (each?.size ?? 0), 0);
