const builtins = new Map([
  ["bash", "Bash"],
  ["read", "Read"],
  ["write", "Write"],
  ["edit", "Edit"],
  ["glob", "Glob"],
  ["grep", "Grep"],
  ["web_fetch", "WebFetch"],
  ["web_search", "WebSearch"],
  ["agent", "Agent"],
  ["skill", "Skill"],
  ["structured_output", "StructuredOutput"],
  ["ask_user", "AskUserQuestion"],
]);

/** The name a config file uses for a tool that the model knows as `name`. */
export function shortName(name: string): string {
  return [...builtins].find(([, full]) => full === name)?.[0] ?? name.replace(/^mcp__.+?__/, "");
}

/** The name the model must call. Unknown names pass unchanged, so a script can call a tool that does not exist. */
export function fullName(name: string, offered: string[]): string {
  const exact = [name, `mcp__app__${name}`, builtins.get(name)].find((full) => full && offered.includes(full));
  return exact ?? offered.find((full) => shortName(full) === name) ?? builtins.get(name) ?? name;
}
