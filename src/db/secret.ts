import { hkdfSync } from "node:crypto";

/** These keys only make digests that must stay the same, so a rotation keeps them. None signs or encrypts. */
export const KEPT_PURPOSES = ["users", "revisions", "allowances", "recipients", "placeholders"] as const;

/** Each use of the server's secret gets a key of its own. A purpose is part of the stored format: never rename one. */
export type Purpose =
  | (typeof KEPT_PURPOSES)[number]
  | "check"
  | "audit"
  | "cipher"
  | "tools"
  | "idempotent responses"
  | `installation ${string}`
  | `sign-in ${string}`;

/** The secrets of one process. A rotation changes them while it runs, so read them at each use. */
export interface Secrets {
  /** What it signs and encrypts with. */
  readonly current: string;
  /** Goes with what `current` has signed or encrypted, for the database to check. Empty until the first rotation. */
  readonly mark: string;
  /** Those whose signatures pass, newest first. There are two during a rotation. */
  readonly accepted: readonly string[];
  /** Also any that was retired while it ran: it may still have a row in memory that is encrypted with that. */
  readonly held: readonly string[];
  /** In base64. Empty until the first rotation. */
  readonly kept: Readonly<Partial<Record<Purpose, string>>>;
  /** Whether a rotation has gone on to a secret that this process was not given. */
  readonly outdated: boolean;
  refresh(): Promise<void>;
}

/** Text stands for a secret that was never rotated. */
export type ServerSecret = string | Secrets;

export function secretsOf(secret: ServerSecret): Secrets {
  if (typeof secret !== "string") return secret;
  const only = [secret];
  return { current: secret, mark: "", accepted: only, held: only, kept: {}, outdated: false, async refresh() {} };
}

export function deriveKey(secret: ServerSecret, purpose: Purpose): Buffer {
  const { current, kept } = secretsOf(secret);
  const key = kept[purpose];
  return key ? Buffer.from(key, "base64") : Buffer.from(hkdfSync("sha256", current, "", `tenantry ${purpose}`, 32));
}

export const acceptedKeys = (secret: ServerSecret, purpose: Purpose): Buffer[] =>
  secretsOf(secret).accepted.map((each) => deriveKey(each, purpose));

/** Tells one secret from another, and reveals neither. */
export const secretCheck = (secret: string): string => deriveKey(secret, "check").toString("hex");

/** Twelve hex digits, so that base64 is still base64 with them in front. */
export const markOf = (secret: string): string => secretCheck(secret).slice(0, 12);

/** What signs the requests of HTTP tools, newest first. */
export const toolSecret = (secret: ServerSecret): string[] =>
  acceptedKeys(secret, "tools").map((key) => `whsec_${key.toString("base64")}`);
