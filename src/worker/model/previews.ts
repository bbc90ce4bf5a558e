import { sql } from "kysely";
import { notice } from "../../db/notices.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { Preview } from "../../sessions/log/events.ts";
import { streamTopic } from "../../sessions/topics.ts";
import type { WorkerContext } from "../context.ts";

/** At six bytes each once escaped, this many characters still fit a notice. */
const PIECE = /.{1,1200}/gsu;
const NOTICES_PER_QUERY = 100;

/** Makes the sender of a session's previews. They keep their place among its writes; text that has to wait is merged. */
export function previewSender({ db: { queries }, fault }: WorkerContext, lease: Lease): (preview: Preview) => void {
  const topic = streamTopic(lease.session.id);
  let waiting: Preview[] = [];

  const flush = async (): Promise<void> => {
    const pieces = waiting.flatMap((preview): Preview[] =>
      preview.kind === "text" ? (preview.text.match(PIECE) ?? []).map((text) => ({ ...preview, text })) : [preview],
    );
    waiting = [];
    // PostgreSQL delivers equal notices from one transaction only once, so each is numbered.
    const notices = pieces.map((piece, n) => notice(topic, JSON.stringify({ ...piece, n })));
    while (notices.length > 0) await sql`select ${sql.join(notices.splice(0, NOTICES_PER_QUERY))}`.execute(queries);
  };

  return (preview) => {
    const last = waiting.at(-1);
    if (last?.kind === "text" && preview.kind === "text" && last.id === preview.id) last.text += preview.text;
    else waiting.push({ ...preview });
    // The stored event follows, so a lost preview needs no remedy.
    if (!last) lease.inOrder(flush).catch((error: unknown) => fault("stream", error));
  };
}
