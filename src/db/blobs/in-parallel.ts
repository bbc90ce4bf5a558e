const AT_ONCE = 8;

/** Works through a list, a few items at a time. Rejects only once nothing of it is running any more. */
export async function inParallel<Item>(items: Iterable<Item>, work: (item: Item) => Promise<unknown>): Promise<void> {
  const pending = [...items].reverse();
  const lanes = Array.from({ length: AT_ONCE }, async () => {
    try {
      while (pending.length > 0) await work(pending.pop() as Item);
    } finally {
      pending.length = 0;
    }
  });
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}
