/** A word of safe characters, single-quoted text, or double-quoted text in which nothing expands. */
const WORD = String.raw`(?:[\p{L}\p{N}_@%+=:,./-]|'[^'\n]*'|"[^"\\$\`!\n]*")+`.replace("\\`", "`");
const COMMAND = new RegExp(String.raw`^ *(${WORD}(?: +${WORD})*) *(?:&&|\|\||;|\||$)`, "u");

/**
 * The commands in a shell list, if each is just a program and literal arguments. Anything that the shell would expand,
 * redirect, assign or run in the background gives undefined, because then the text does not say what will run.
 */
export function plainCommands(line: string): string[] | undefined {
  const commands: string[] = [];
  for (let rest = line.trim(); rest; ) {
    const [whole, command] = COMMAND.exec(rest) ?? [];
    if (!whole || !command || /^[^ ]*=/.test(command)) return undefined;
    commands.push(command);
    rest = rest.slice(whole.length);
  }
  return commands.length > 0 ? commands : undefined;
}
