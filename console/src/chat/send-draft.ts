import { post } from "../api/client.ts";
import type { Draft } from "./composer.tsx";

const IMAGE = /^image\/(jpeg|png|gif|webp)$/;
const DOCUMENT = /^text\/|^application\/(pdf|json|xml|yaml)$/;
/** A larger text file would fill the model's context. */
const MAX_INLINE_TEXT = 200_000;

/** The model is shown what it can read. Any other file is mounted in the session, for the agent's tools. */
export async function sendDraft(sessionId: string, { text, files, key }: Draft): Promise<void> {
  const content: object[] = [];
  for (const { id: file_id, filename, mime_type, size_bytes } of files) {
    const source = { type: "file", file_id };
    if (IMAGE.test(mime_type)) content.push({ type: "image", source });
    else if (DOCUMENT.test(mime_type) && (mime_type === "application/pdf" || size_bytes <= MAX_INLINE_TEXT))
      content.push({ type: "document", source, title: filename });
    else {
      const mounted = await post<{ mount_path: string }>(
        `sessions/${sessionId}/resources`,
        { ...source, mount_path: `${file_id}/${filename}` },
        `${sessionId} ${file_id}`,
      );
      content.push({ type: "text", text: `Attached: ${mounted.mount_path}` });
    }
  }
  if (text.trim()) content.push({ type: "text", text });
  await post(`sessions/${sessionId}/events`, { events: [{ type: "user.message", content }] }, key);
}
