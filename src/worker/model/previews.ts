import { sql } from "kysely";
import { notice } from "../../db/notices.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { Preview } from "../../sessions/log/events.ts";
import { previewsTopic, streamTopic } from "../../sessions/topics.ts";
import type { WorkerContext } from "../context.ts";

/** At six bytes each once escaped, this many characters still fit a notice. */
const PIECE = /.{1,1200}/gsu;
const NOTICES_PER_QUERY = 100;
/** Streams that open within this time are served together. */
const GATHER_MS = 50;

/** Calls `send` soon after a stream has asked for the answer so far, until the returned function is called. */
export function onPreviewsWanted({ db }: WorkerContext, lease: Lease, send: () => void): () => void {
  let gathering = false;
  return db.listen(previewsTopic(lease.session.id), () => {
    if (gathering) return;
    gathering = true;
    setTimeout(() => {
      gathering = false;
      send();
    }, GATHER_MS);
  });
}

/** Makes the sender of a session's previews. They keep their place among its writes; text that has to wait is merged. */
export function previewSender({ db: { queries }, fault }: WorkerContext, lease: Lease): (preview: Preview) => void {
  const topic = streamTopic(lease.session.id);
  let waiting: Preview[] = [];

  const flush = async (): Promise<void> => {
    const pieces = waiting.flatMap((preview): Preview[] =>
      preview.kind === "text"
        ? [...preview.text.matchAll(PIECE)].map(({ 0: text, index }) => ({
            ...preview,
            text,
            at: (preview.at ?? 0) + index,
          }))
        : [preview],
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
