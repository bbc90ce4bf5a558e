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
