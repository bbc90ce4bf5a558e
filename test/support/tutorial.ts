// What a reader of the tutorial does with its blocks: save the files, and type the commands into two terminals.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "./command.ts";
import { readPage } from "./docs.ts";
import { builtEnvironment, programGroup } from "./programs.ts";
import { tempDir } from "./temp-dir.ts";

/** Saves the files of the section whose title starts so, each under the name on its first line. Gives its commands. */
export function readStep(project: string, title: string): string[] {
  const section = readPage("docs/tutorial.md")
    .split(/^## /m)
    .find((text) => text.startsWith(title));
  const commands = [];
  for (const [, language, code] of section.matchAll(/^```(\w+)\n(.*?)^```/gms)) {
    if (language === "sh") commands.push(code);
    else writeFileSync(join(project, /^\S+ (\S+)/.exec(code)[1]), code);
  }
  return commands;
}

/** The terminal that servers run in. `signal` goes to all that the command started, as Ctrl-C does. */
export function firstTerminal(cwd: string, env) {
  const { start } = programGroup();
  return (commands: string) => {
    const child = start(["bash", "-ec", commands], { cwd, env: { ...builtEnvironment(), ...env }, detached: true });
    const signal = (name: NodeJS.Signals) => {
      process.kill(-child.pid, name);
      return child.exited;
    };
    return { ...child, signal };
  };
}

/** The terminal that keeps its variables from one block to the next. */
export function secondTerminal(cwd: string, env) {
  const kept = join(tempDir(), "variables");
  writeFileSync(kept, "");
  return (commands: string) => runProgram(["bash", "-ec", `. ${kept}\n${commands}\nexport -p > ${kept}`], { cwd, env });
}
