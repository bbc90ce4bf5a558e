/** Runs work one piece at a time, in the order it was asked for. One that fails holds up no other. */
export class SerialQueue {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#last.then(work);
    this.#last = done.catch(() => {});
    return done;
  }

  /** Resolves once all that has been asked for so far is over. Never rejects. */
  async drained(): Promise<void> {
    await this.#last;
  }
}
