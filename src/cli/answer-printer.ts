import { print, safe, tell } from "./terminal.ts";

/** Prints the agent's messages. Only a terminal gets previews: one may be abandoned, and a pipe's reader could not tell. */
export class AnswerPrinter {
  /** What has been shown of each message that is not stored yet. */
  readonly #previews = new Map<string, string>();
  /** The message whose preview the cursor stands behind. */
  #open: string | undefined;

  preview(id: string, text: string): void {
    if (!process.stdout.isTTY) return;
    if (this.#open !== id) this.endLine();
    this.#open = id;
    this.#previews.set(id, (this.#previews.get(id) ?? "") + text);
    process.stdout.write(safe(text));
  }

  message(id: string, whole: string): void {
    const shown = this.#previews.get(id) ?? "";
    this.#previews.delete(id);
    if (this.#open === id && whole.startsWith(shown)) {
      this.#open = undefined;
      print(whole.slice(shown.length));
    } else if (shown !== whole) {
      this.endLine();
      print(whole);
    }
  }

  /** The model's response failed, so what was shown of it will never be stored. */
  abandon(): void {
    this.endLine();
    if (this.#previews.size > 0) tell("(That answer broke off, and does not count.)");
    this.#previews.clear();
  }

  /** Call this before printing anything else. */
  endLine(): void {
    if (this.#open !== undefined) print("");
    this.#open = undefined;
  }
}
