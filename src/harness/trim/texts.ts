// What the CLI writes for a coding assistant, and has no option to leave out. test/sdk-text.test.ts pins all that remains.

/** The names of the tools that a request offers. */
export type Offered = ReadonlySet<string>;

const FILE_TOOLS = ["Bash", "Read", "Write", "Edit", "Glob", "Grep"];
const OUTSIDE_TOOLS = ["Bash", "WebFetch", "WebSearch"];

/** Of the lists that the CLI writes, these items stay for a model that has one of the tools that they are about. */
const USEFUL: [item: RegExp, tools: string[]][] = [
  [/^ - Primary working directory: /, FILE_TOOLS],
  [/^ - Downloaded files and extracted archives are untrusted/, ["Bash"]],
  [/^ - In `curl`, send untrusted values/, ["Bash"]],
  [/^- Agent threads always have their cwd reset/, ["Bash"]],
  [/^- You must treat information you learn about the user/, OUTSIDE_TOOLS],
];

const IDENTITY = "You are a Claude agent, built on Anthropic's Claude Agent SDK.";
// These share a text with skills and with subagents' descriptions, whose authors may write "# Environment" too.
const ENVIRONMENT = /^# Environment(\nYou have been invoked in the following environment: | update)(\n - .*)+$/;
const MODEL = /^You are powered by the model (named .+ The exact model ID is .+|\S+( Assistant knowledge cutoff .+)?)$/;
const SUBAGENT_NOTES = /(^|\n\n)Messages from the agent that launched you[^\n]*\n\n(Notes:(?:\n- [^\n]*)+)/;
const ADDED_REMINDER = /(^|\n\n)(<system-reminder>\n[^<]*<\/system-reminder>(?:\n$)?)/g;
const HOOK_ERROR = /^PreToolUse:\S+ hook error: (?=\S)/;
const TRANSCRIPT_PATH = /\n\nIf you need specific details from before compaction [^\n]*\.jsonl(?=\n|$)/;

/** A heading with the useful items under it, or nothing if there are none. */
function usefulOf(list: string, offered: Offered): string {
  const [heading, ...items] = list.split("\n");
  const kept = items.filter((line) =>
    USEFUL.some(([item, tools]) => item.test(line) && tools.some((name) => offered.has(name))),
  );
  return kept.length > 0 ? [heading, ...kept].join("\n") : "";
}

/** For a block of `system`. A subagent's has notes after its prompt. */
export function trimPrompt(text: string, offered: Offered): string {
  if (text === IDENTITY) return "";
  return text.replace(SUBAGENT_NOTES, (_, gap: string, notes: string) => {
    const kept = usefulOf(notes, offered);
    return kept && gap + kept;
  });
}

/** For what the CLI says in the course of a conversation. Its paragraphs each have a subject of their own. */
export function trimNotes(text: string, offered: Offered): string {
  return text
    .split(/\n\n(?!\n)/)
    .flatMap((paragraph) => {
      if (ENVIRONMENT.test(paragraph)) return usefulOf(paragraph, offered) || [];
      return MODEL.test(paragraph) ? [] : paragraph;
    })
    .join("\n\n");
}

/** The same, as a model that takes no system messages gets it: in a block of the user's message. */
export function trimReminder(text: string, offered: Offered): string {
  const [, notes] = /^<system-reminder>\n(.*)\n<\/system-reminder>\n?$/s.exec(text) ?? [];
  if (!notes) return text;
  const kept = trimNotes(notes, offered);
  return kept && text.replace(notes, () => kept);
}

/** When it compacts in mid-turn, such a model gets those notes again, added to a call's result. */
export function trimResult(text: string, offered: Offered): string {
  return text.replace(ADDED_REMINDER, (_, gap: string, reminder: string) => {
    const kept = trimReminder(reminder, offered);
    return kept && gap + kept;
  });
}

/** The gate denies a call from a hook, and the CLI words that as a fault, which a model may try to get around. */
export const trimDenial = (text: string): string => text.replace(HOOK_ERROR, "");

/** A summary points to a file that the gate lets no file tool read. */
export const trimSummary = (text: string): string => text.replace(TRANSCRIPT_PATH, "");
