/** Lays out JSON that has no white space, without parsing it: that would round its numbers. */
export function indented(json: string): string {
  let [out, depth, inString] = ["", 0, false];
  const line = (): string => `\n${"  ".repeat(depth)}`;
  for (const [token] of json.matchAll(/\\.|\[]|{}|["{}[\],:]|[^"{}[\],:\\]+/gs)) {
    if (token === '"') inString = !inString;
    if (inString || !/^[{}[\],:]$/.test(token)) out += token;
    else if (token === ":") out += ": ";
    else {
      if (token !== ",") depth += "{[".includes(token) ? 1 : -1;
      out += "}]".includes(token) ? line() + token : token + line();
    }
  }
  return out;
}
