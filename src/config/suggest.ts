/** The remedy for a word that is not among the known ones: the likely typo, or else the whole list. */
export function suggest(word: string, known: readonly string[]): string {
  const meant = closest(word, known);
  return meant === undefined ? `Use one of: ${known.join(", ")}.` : `Did you mean "${meant}"?`;
}

/** The known word that this is likely a typo for. */
export function closest(word: string, known: readonly string[]): string | undefined {
  const [nearest] = known
    .map((candidate) => ({ candidate, edits: editDistance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ candidate, edits }) => edits <= (candidate.length > 3 ? 2 : 1))
    .sort((a, b) => a.edits - b.edits);
  return nearest?.candidate;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const above = row;
    let left = i + 1;
    row = above.map((cost, j) => {
      if (j > 0) left = Math.min(left + 1, cost + 1, (above[j - 1] ?? 0) + (from[i] === to[j - 1] ? 0 : 1));
      return left;
    });
  }
  return row[to.length] ?? 0;
}
