import { type DestinationStream, type Logger, pino } from "pino";
import { inSource } from "../config/source-places.ts";

/** JSON lines, on standard error unless they are to go elsewhere. */
export function makeLog(level: string, to: DestinationStream = pino.destination({ fd: 2, sync: true })): Logger {
  return pino({ level, serializers: { err: describe } }, to);
}

/** An error's other fields can hold a failed row, a request with its headers, or a whole connection. */
function describe(error: unknown): object {
  if (!(error instanceof Error)) {
    // The config's code may throw anything.
    const message: unknown = typeof error === "object" ? (error as Partial<Error> | null)?.message : error;
    return { type: typeof error, message: typeof message === "string" ? message : undefined };
  }
  const { name: type, message, code, stack } = error as NodeJS.ErrnoException;
  return { type, message, code, ...(typeof stack === "string" && inSource(stack)) };
}
