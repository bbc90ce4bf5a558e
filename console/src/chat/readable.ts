// Which attachments the model can be shown, and why not.
import type { Session } from "../api/types.ts";
import type { Attachment } from "./draft.ts";
import { MAX_IMAGE_BYTES } from "./shrink.ts";

const IMAGE = /^image\/(jpeg|png|gif|webp)$/;
/** A larger text file would fill the model's context. */
const MAX_TEXT_BYTES = 200_000;
const MAX_MESSAGE_BYTES = 20 * 2 ** 20;

/** A browser guesses a file's type from its name and knows no charset, so only the bytes can tell. */
export async function isUtf8Text(file: Blob): Promise<boolean> {
  const start = await file.slice(0, MAX_TEXT_BYTES).arrayBuffer();
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(start, { stream: file.size > MAX_TEXT_BYTES });
    return !/[\0\ufffe]/.test(text);
  } catch {
    return false;
  }
}

export interface Placed {
  file: Attachment;
  block: "image" | "document";
  /** Why the model cannot be shown it, if it cannot. */
  fault: string | undefined;
}

function faultOf({ mime_type, size_bytes, isText }: Attachment): string | undefined {
  if (size_bytes === 0) return "it is empty";
  if (IMAGE.test(mime_type)) return size_bytes > MAX_IMAGE_BYTES ? "the image is too large" : undefined;
  if (mime_type === "application/pdf") return size_bytes > MAX_MESSAGE_BYTES ? "the PDF is over 20 MB" : undefined;
  if (isText) return size_bytes > MAX_TEXT_BYTES ? "the text is over 200 kB" : undefined;
  if (mime_type.startsWith("text/")) return "the text is not saved as UTF-8";
  if (mime_type.startsWith("image/")) return "the image is not a JPEG, PNG, GIF or WebP";
  return "it is not UTF-8 text, an image or a PDF";
}

export function placed(files: readonly Attachment[]): Placed[] {
  let room = MAX_MESSAGE_BYTES;
  return files.map((file) => {
    const fault = faultOf(file) ?? (file.size_bytes > room ? "one message can show only 20 MB of files" : undefined);
    if (!fault) room -= file.size_bytes;
    return { file, block: IMAGE.test(file.mime_type) ? "image" : "document", fault };
  });
}

/** Whether a session's agent can open a file that is mounted for it. */
export const hasFileTools = ({ agent }: Session): boolean =>
  agent.tools.some(
    (set) =>
      set.type === "agent_toolset_20260401" &&
      ["read", "bash"].some((tool) => (set.configs.find(({ name }) => name === tool) ?? set.default_config).enabled),
  );
