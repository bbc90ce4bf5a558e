export const EXIT = { failed: 1, usage: 2, waiting: 3, refused: 4, unreachable: 5, changed: 6 } as const;

export const EXIT_HELP = `
Exit codes:
  0  done                     3  the turn waits for an approval or a budget
  1  failed                   4  the key is missing, unknown or not allowed to
  2  the command is wrong     5  the server cannot be reached
                              6  a replay found changes, with --fail-on-change`;

/** Ends the command with a message and a code other than 1. */
export class Exit extends Error {
  readonly code: number;

  constructor(kind: keyof typeof EXIT, message: string) {
    super(message);
    this.code = EXIT[kind];
  }
}
