// The database's own `lower` and `~*` follow its locale, and in the "C" locale know only ASCII. So cases are spelt out here.

/** No later character has a case. */
const LAST_CASED = 0x1e9ff;

/** The same for every case of a character: Σ, σ and ς give σ, ß gives ss, and the Turkish İ and ı give i. */
const fold = (text: string): string => text.toLowerCase().toUpperCase().toLowerCase().replace("i\u0307", "i");

let byFold: Map<string, string[]> | undefined;

function charactersByFold(): Map<string, string[]> {
  const found = new Map<string, string[]>();
  for (let code = 0; code <= LAST_CASED; code++) {
    const character = String.fromCodePoint(code);
    if (!/\p{Changes_When_Casemapped}/u.test(character)) continue;
    found.set(fold(character), [...(found.get(fold(character)) ?? []), character]);
  }
  return found;
}

/** A regular expression for `text` in any case. `literal` gives the one for a single character. */
export function anyCase(text: string, literal: (character: string) => string): string {
  byFold ??= charactersByFold();
  const known = byFold;
  const spellings = (folded: string): string => {
    const letters = [...folded];
    const whole = (known.get(folded) ?? [folded]).map(literal);
    return `(?:${[...whole, ...(letters.length > 1 ? [letters.map(spellings).join("")] : [])].join("|")})`;
  };
  return (text.match(/ss|./gisu) ?? []).map((part) => spellings(fold(part))).join("");
}
