const [QUOTE, BACKSLASH] = [0x22, 0x5c];

/** Where the JSON string that opens at `start` closes, or the text's length if it never does. */
export function endOfString(text: string, start: number): number {
  const quote = text.indexOf('"', start + 1);
  if (quote === -1) return text.length;
  if (text.charCodeAt(quote - 1) !== BACKSLASH) return quote;
  // Searching again after each escaped quote would be slower on a string that is full of them.
  for (let at = start + 1; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) return at;
    if (code === BACKSLASH) at++;
  }
  return text.length;
}
