import { type Approval, editsOf } from "./approvals.ts";
import { print } from "./terminal.ts";

/** Shows a prompt, and gives the line that is typed. */
export type Ask = (prompt: string) => Promise<string>;

interface Question {
  question: string;
  options: { label: string; description: string }[];
}

/** Has the person at the terminal decide an approval, and gives the decision's body. */
export async function askInTerminal(approval: Approval, ask: Ask): Promise<object> {
  const { tool, input, editable, remember, reason } = approval;
  if (approval.rule === "builtins.ask_user") return answer(input.questions as Question[], ask);
  print(`${reason}\n${tool} ${JSON.stringify(input, null, 2)}`);
  const choices = ["yes", "no", ...(editable.length > 0 ? ["edit"] : []), ...(remember.length > 0 ? ["always"] : [])];
  for (;;) {
    const typed = (await ask(`Allow? ${choices.map((word) => `[${word[0]}]${word.slice(1)}`).join(", ")}: `))
      .normalize("NFKC")
      .trim()
      .toLowerCase();
    const choice = typed && choices.find((word) => word.startsWith(typed));
    if (choice === "yes") return { result: "allow" };
    if (choice === "always") return { result: "allow", remember: "input" };
    if (choice === "no") return { result: "deny", deny_message: (await ask("Reason, if any: ")).trim() || null };
    if (choice !== "edit") continue;
    const texts: Record<string, string> = {};
    for (const name of editable) {
      const text = await ask(`${name} [${JSON.stringify(input[name])}]: `);
      if (text.trim()) texts[name] = text;
    }
    return { result: "allow", input: editsOf(approval, texts) };
  }
}

async function answer(questions: Question[], ask: Ask): Promise<object> {
  const answers: Record<string, string> = {};
  for (const { question, options } of questions) {
    print(
      [question, ...options.map(({ label, description }, index) => `  ${index + 1}. ${label}: ${description}`)].join(
        "\n",
      ),
    );
    const typed = (await ask("A number, or your own words: ")).trim();
    const picked = typed
      .normalize("NFKC")
      .split(/[\s,]+/)
      .map((place) => options[Number(place) - 1]?.label);
    if (typed) answers[question] = picked.every(Boolean) ? picked.join(", ") : typed;
  }
  return Object.keys(answers).length > 0 ? { result: "allow", answers } : { result: "deny" };
}
