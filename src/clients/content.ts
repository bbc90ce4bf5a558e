/** The text in a message or a result, without its images and documents. */
export function textIn(content: readonly { type: string; text?: string }[] = []): string {
  return content.flatMap(({ text }) => text ?? []).join("\n");
}
