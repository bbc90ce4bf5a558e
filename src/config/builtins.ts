import type { BuiltinName } from "./define.ts";

/** What the CLI, and so the model and permission rules, call each built-in. */
export const CLI_NAMES: Record<BuiltinName, string> = {
  bash: "Bash",
  read: "Read",
  write: "Write",
  edit: "Edit",
  glob: "Glob",
  grep: "Grep",
  web_fetch: "WebFetch",
  web_search: "WebSearch",
  ask_user: "AskUserQuestion",
};

/** Names that an MCP server may not have. */
const OWN_SERVERS = ["app", "builtin", "client", "team"];
export const MAX_SERVER_NAME = 32;

export const isServerName = (name: string): boolean =>
  /^[A-Za-z\d]+([_-][A-Za-z\d]+)*$/.test(name) &&
  name.length <= MAX_SERVER_NAME &&
  !OWN_SERVERS.includes(name.toLowerCase());

export const SERVER_NAME_RULE = `Use up to ${MAX_SERVER_NAME} letters and digits, with single "_" or "-" between them, and none of: ${OWN_SERVERS.join(", ")}.`;
