import { Command, InvalidArgumentError, Option } from "commander";
import { parseTime } from "../config/duration.ts";

/** A command with examples and `--json`. */
export function command(nameAndArguments: string, description: string, ...examples: string[]): Command {
  const [name, ...args] = nameAndArguments.split(" ");
  const made = new Command(name).description(description).option("--json", "print JSON");
  for (const argument of args) made.argument(argument);
  return withExamples(made, ...examples);
}

export function withExamples(made: Command, ...examples: string[]): Command {
  return made.addHelpText(
    "after",
    `\nExample${examples.length > 1 ? "s" : ""}:\n${examples.map((example) => `  ${example}`).join("\n")}`,
  );
}

/** The first of `commands` runs when none is named. */
export function group(name: string, description: string, examples: string[], ...commands: Command[]): Command {
  const made = withExamples(new Command(name).description(description), ...examples);
  for (const [index, child] of commands.entries()) made.addCommand(child, { isDefault: index === 0 });
  return made;
}

export const csvOption = (): Option =>
  new Option("--csv", "print CSV that is safe to open in a spreadsheet").conflicts("json");

export function number(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text.trim()))
    throw new InvalidArgumentError("Give a number such as 100 or 12.5, with no comma or symbol.");
  return Number(text);
}

export function count(text: string): number {
  if (!/^0*[1-9]\d*$/.test(text.trim()))
    throw new InvalidArgumentError("Give a whole number from 1 up, with no comma.");
  return Number(text);
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Collects `NAME=VALUE` flags. */
export function pair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ""] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Write it as NAME=VALUE.");
  return { ...earlier, [name]: value };
}

export function time(text: string): string {
  const parsed = parseTime(text);
  if (!parsed)
    throw new InvalidArgumentError(
      "Give a day such as 2026-01-31, in UTC, or a time such as 2026-01-31T09:00:00+01:00.",
    );
  return parsed.toISOString();
}
