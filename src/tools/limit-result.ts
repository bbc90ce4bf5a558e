import { MAX_RESULT_CHARS, NO_VALUE } from "./tool.ts";

const NO_REASON = "The tool failed and gave no reason.";

type Block = { type: "text"; text: string } | { type: "image" | "document" };

/** Makes a result fit to send: well-formed text, no blank block, MAX_RESULT_CHARS at most over all of its blocks. */
export function limitResult<Result extends { content: Block[]; isError: boolean }>(result: Result): Result {
  // The provider refuses a text block that is empty or all white space.
  const content = result.content.filter((block) => block.type !== "text" || block.text.trim());
  if (content.length === 0)
    return { ...result, content: [{ type: "text", text: result.isError ? NO_REASON : NO_VALUE }] };
  const total = content.reduce((sum, block) => sum + (block.type === "text" ? block.text.length : 0), 0);
  const notice =
    total > MAX_RESULT_CHARS
      ? `\n\n[Cut here: the result has ${total} characters, over the limit of ${MAX_RESULT_CHARS}.]`
      : "";
  let room = MAX_RESULT_CHARS - notice.length;
  const kept: Block[] = [];
  for (const block of content) {
    if (block.type !== "text") kept.push(block);
    else if (room >= 0) {
      const text = block.text.length > room ? head(block.text, room) + notice : block.text;
      // The trip through UTF-8 turns each lone surrogate, which the provider would refuse, into U+FFFD.
      kept.push({ type: "text", text: Buffer.from(text).toString() });
      room -= block.text.length;
    }
  }
  return { ...result, content: kept };
}

/** Never ends on half a character. */
function head(text: string, length: number): string {
  return text.slice(0, length).replace(/[\ud800-\udbff]$/, "");
}
