/** JSON.stringify throws on a BigInt, and writes a Map or a Set as {}. */
export function toJson(whole: unknown): string | undefined {
  return JSON.stringify(whole, (_key, value: unknown) => {
    if (typeof value === "bigint") return value.toString();
    return value instanceof Map || value instanceof Set ? [...value] : value;
  });
}
