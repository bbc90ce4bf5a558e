import { get, post } from "../api/client.ts";
import type { Session } from "../api/types.ts";
import type { Draft } from "./draft.ts";
import { mountedLine } from "./mounted.ts";
import { hasFileTools, placed } from "./readable.ts";

/** The model is shown what it can read. Any other file is mounted in the session, for the agent's tools. */
export async function sendDraft(sessionId: string, { text, files, key }: Draft): Promise<void> {
  const path = `sessions/${encodeURIComponent(sessionId)}`;
  const content: object[] = [];
  let canOpen: boolean | undefined;
  for (const { file, block, fault } of placed(files)) {
    const source = { type: "file", file_id: file.id };
    if (fault) {
      canOpen ??= hasFileTools(await get<Session>(path));
      const mounted = await post<{ mount_path: string }>(
        `${path}/resources`,
        { ...source, mount_path: `${file.id}/${file.filename}` },
        `${sessionId} ${file.id}`,
      );
      content.push({ type: "text", text: mountedLine(mounted.mount_path, canOpen) });
    } else content.push({ type: block, source, ...(block === "document" && { title: file.filename }) });
  }
  if (text.trim()) content.push({ type: "text", text });
  await post(`${path}/events`, { events: [{ type: "user.message", content }] }, key);
}
