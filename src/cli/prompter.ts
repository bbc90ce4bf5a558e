import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { WakeSignal } from "../db/wake-signal.ts";
import { print, safe } from "./terminal.ts";

/** Lines that arrive this close together were pasted. */
const PASTE_MS = 30;

export class EndOfInput extends Error {}

/** Reads a person's lines from a terminal, or a script's from a pipe. */
export class Prompter {
  readonly #terminal = createInterface({ input: process.stdin, output: process.stdout });
  readonly #lines: string[] = [];
  readonly #wake = new WakeSignal();
  #asking = false;
  #ended = false;

  /** Ctrl-C ends the input at a prompt, and otherwise calls `interrupt`. */
  constructor(interrupt: () => void) {
    this.#terminal
      .on("SIGINT", () => (this.#asking ? this.close() : interrupt()))
      .on("line", (line) => {
        this.#lines.push(line);
        this.#wake.raise();
      })
      .on("close", () => {
        this.#ended = true;
        this.#wake.raise();
      });
  }

  /** At a terminal, all that was pasted or typed ahead is one message. */
  async message(): Promise<string> {
    const first = await this.#line("> ", 0);
    if (!process.stdin.isTTY) return first;
    await sleep(PASTE_MS);
    return [first, ...this.#lines.splice(0)].join("\n");
  }

  /** At a terminal, what was typed before the question was shown is no answer to it. */
  readonly answer = (question: string): Promise<string> =>
    this.#line(question, process.stdin.isTTY ? this.#lines.length : 0);

  close(): void {
    this.#terminal.close();
  }

  async #line(prompt: string, skipped: number): Promise<string> {
    this.#terminal.setPrompt(safe(prompt));
    if (this.#ended) print(prompt);
    else this.#terminal.prompt();
    this.#asking = true;
    while (this.#lines.length <= skipped && !this.#ended) await this.#wake.wait(60_000);
    this.#asking = false;
    const [line] = this.#lines.splice(skipped, 1);
    if (line === undefined) throw new EndOfInput();
    return line;
  }
}
