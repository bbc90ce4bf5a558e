/** Reads what an approver typed for a field as the kind of value that the field had. Throws if it is not one. */
export function editedField(name: string, text: string, original: unknown): unknown {
  if (typeof original === "string") return text;
  try {
    return JSON.parse(text.normalize("NFKC"));
  } catch {
    if (original === undefined) return text;
    throw new SyntaxError(
      `${name}: Give ${typeof original === "number" ? "a number such as 1200.50, with no comma or symbol" : "JSON"}.`,
    );
  }
}
