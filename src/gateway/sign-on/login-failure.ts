import { Refusal } from "../../db/refusal.ts";
import { quote } from "../validate.ts";
import { UnusableClaim } from "./claims.ts";

/** The parts of openid-client's errors that hold no token and nothing of a person's. */
interface Failure {
  name?: string;
  message?: string;
  code?: string;
  /** OAuth's word for a refusal. */
  error?: string;
  cause?: { message?: string };
}

export function loggable(thrown: unknown): object {
  const { message, code, error, cause } = thrown as Failure;
  return { message, code, error, cause: cause?.message };
}

/** What to tell a person whose sign-in through the issuer called `label` failed. */
export function loginFailure(thrown: unknown, label: string): Refusal {
  if (thrown instanceof UnusableClaim)
    return new Refusal(
      "forbidden",
      `${label} gave no usable claim "${thrown.claim}" for you, so you are granted no tenant. Ask its admin for access, or sign in as somebody else.`,
    );
  if (thrown instanceof Refusal && thrown.kind !== "unauthenticated") return thrown;
  const { name, code, error } = thrown as Failure;
  if (error === "access_denied")
    return new Refusal(
      "forbidden",
      `The sign-in was cancelled or denied at ${label}. Try again, or ask its admin for access.`,
    );
  if (error === "invalid_grant")
    return new Refusal("invalid", `This answer from ${label} has expired or was already used. Sign in again.`);
  const isDown =
    name === "TypeError" ||
    ["OAUTH_TIMEOUT", "OAUTH_RESPONSE_IS_NOT_CONFORM"].includes(String(code)) ||
    ["server_error", "temporarily_unavailable"].includes(String(error));
  if (isDown)
    return new Refusal(
      "unavailable",
      `${label} cannot be reached, or is failing. Try again in a little while; the server's log has the cause.`,
    );
  const fault =
    error || code === "OAUTH_WWW_AUTHENTICATE_CHALLENGE"
      ? `${label} refused this server${error ? ` with ${quote(error)}` : ""}.`
      : `The answer from ${label} could not be verified.`;
  return new Refusal(
    "invalid",
    `${fault} The operator should check auth and its login; the server's log has the cause.`,
  );
}
