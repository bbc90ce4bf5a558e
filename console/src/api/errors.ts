import { keyRefused } from "./credential.ts";
import { limitFor } from "./pace.ts";

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export class RateLimited extends ApiError {
  constructor() {
    super(429, "That did not go through, because the service was busy. Try again.");
  }
}

export const unreachable = (): ApiError => new ApiError(0, "The server cannot be reached. Check your connection.");

export const isHidden = (error: unknown): boolean => error instanceof ApiError && [403, 404].includes(error.status);

export const isConflict = (error: unknown): error is ApiError => error instanceof ApiError && error.status === 409;

export const messageOf = (status: number, body: unknown): string =>
  (body as { error?: { message?: string } } | null)?.error?.message ?? `The server answered ${status}.`;

/** The error for an answer. A refused key signs out, and a rate limit holds back every read. */
export function refused(status: number, retryAfter: string | null, body: unknown): ApiError {
  const message = messageOf(status, body);
  if (status === 401) keyRefused(message);
  if (status !== 429 || !(Number(retryAfter) > 0)) return new ApiError(status, message);
  limitFor(Number(retryAfter));
  return new RateLimited();
}

/** The server's words for its own failure are for the operator. */
export const forCustomer = (error: Error | undefined): Error | undefined =>
  error instanceof ApiError && error.status >= 500
    ? new Error("Something went wrong on our side. Please try again in a little while.")
    : error;
