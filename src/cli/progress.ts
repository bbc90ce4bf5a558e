const REDRAW_MS = 100;

/** One line on the terminal that says how far long work has come. Silent when standard error is not a terminal. */
export function progressLine(): { show(text: string): void; clear(): void } {
  let drawnAt = 0;
  // Wrapping is off while it is written, since only the last row of a wrapped line could be erased.
  const draw = (text: string): void =>
    void (process.stderr.isTTY && process.stderr.write(`\r\x1b[K\x1b[?7l${text}\x1b[?7h`));
  return {
    show(text) {
      if (Date.now() < drawnAt + REDRAW_MS) return;
      drawnAt = Date.now();
      draw(text);
    },
    clear: () => draw(""),
  };
}
