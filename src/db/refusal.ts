export type RefusalKind =
  "invalid" | "unauthenticated" | "forbidden" | "not_found" | "conflict" | "too_large" | "too_many" | "unavailable";

/** A request that will not be carried out. Its message names the cause and the remedy, and is shown to the caller. */
export class Refusal extends Error {
  readonly kind: RefusalKind;
  /** For an error that has a type of its own in the API, and perhaps more fields. */
  readonly fields: Readonly<Record<string, string>>;

  constructor(kind: RefusalKind, message: string, fields: Refusal["fields"] = {}) {
    super(message);
    this.kind = kind;
    this.fields = fields;
  }
}
