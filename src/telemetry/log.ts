import { type Logger, pino } from "pino";

/** JSON lines on standard error. */
export function makeLog(level: string): Logger {
  return pino({ level, serializers: { err: describe } }, pino.destination({ fd: 2, sync: true }));
}

/** An error's other fields can hold a failed row, a request with its headers, or a whole connection. */
function describe(error: unknown): object {
  if (!(error instanceof Error)) return { type: typeof error };
  return { type: error.name, message: error.message, code: (error as NodeJS.ErrnoException).code, stack: error.stack };
}
