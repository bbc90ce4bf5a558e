/** The work's result, or undefined after `ms`. The work itself goes on, and a later failure of it is nobody's. */
export function unlessLate<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
