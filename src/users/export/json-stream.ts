/** Text that is too long to hold. Its pieces need no escaping. */
export class LongText {
  readonly pieces: AsyncIterable<string>;

  constructor(pieces: AsyncIterable<string>) {
    this.pieces = pieces;
  }
}

const isStream = (value: unknown): value is AsyncIterable<unknown> => Symbol.asyncIterator in Object(value);
const isLazy = (value: unknown): boolean => value instanceof LongText || isStream(value);

/** JSON, in pieces. An async iterable becomes an array, and an object may have such a value, or a `LongText`, in its own fields. */
export async function* jsonPieces(value: unknown): AsyncGenerator<string> {
  if (value instanceof LongText) {
    yield '"';
    yield* value.pieces;
    yield '"';
  } else if (isStream(value)) {
    let before = "[";
    for await (const item of value) {
      yield `${before}\n`;
      yield* jsonPieces(item);
      before = ",";
    }
    yield before === "[" ? "[]" : "\n]";
  } else if (typeof value === "object" && value && Object.values(value).some(isLazy)) {
    let before = "{";
    for (const [name, field] of Object.entries(value)) {
      yield `${before}${JSON.stringify(name)}:`;
      yield* jsonPieces(field);
      before = ",";
    }
    yield "}";
  } else yield JSON.stringify(value ?? null);
}
