import { post } from "../api/client.ts";
import type { Draft } from "./composer.tsx";
import { MAX_INLINE_TEXT } from "./inline-text.ts";
import { MAX_IMAGE_BYTES } from "./shrink.ts";

const IMAGE = /^image\/(jpeg|png|gif|webp)$/;
const TEXT = /^text\/|^application\/(json|xml|yaml)$/;
const MAX_MESSAGE_BYTES = 20 * 2 ** 20;

/** The model is shown what it can read. Any other file is mounted in the session, for the agent's tools. */
export async function sendDraft(sessionId: string, { text, files, key }: Draft): Promise<void> {
  const content: object[] = [];
  let room = MAX_MESSAGE_BYTES;
  for (const { id: file_id, filename, mime_type, size_bytes, notUtf8 } of files) {
    const source = { type: "file", file_id };
    const image = IMAGE.test(mime_type);
    const most = image
      ? MAX_IMAGE_BYTES
      : mime_type === "application/pdf"
        ? room
        : TEXT.test(mime_type) && !notUtf8
          ? MAX_INLINE_TEXT
          : 0;
    if (size_bytes > 0 && size_bytes <= Math.min(most, room)) {
      content.push(image ? { type: "image", source } : { type: "document", source, title: filename });
      room -= size_bytes;
    } else {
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
