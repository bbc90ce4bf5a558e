// What a reply needs that is not in the events before it.

import { sql } from "kysely";
import { isWait } from "../../clients/standing.ts";
import type { Queries } from "../../db/database.ts";
import type { EventBody, Message, StoredEvent } from "../../sessions/log/events.ts";
import { onStream } from "../../sessions/threads/views.ts";
import { mediaTypeOf } from "../../workspace/charset.ts";
import type { ShownFile } from "./parts.ts";

export type UseEvent = StoredEvent<Extract<EventBody, { name: string; input: object }>>;

export class Lookups {
  readonly queries: Queries;
  readonly sessionId: string;
  readonly #basePath: string;

  constructor(queries: Queries, sessionId: string, basePath = "") {
    this.queries = queries;
    this.sessionId = sessionId;
    this.#basePath = basePath;
  }

  event<Event extends StoredEvent = StoredEvent>(id: string): Promise<Event | undefined> {
    const events = this.queries.selectFrom("events").select(["seq", "id", "body", "sender", "processed_at"]);
    return events.where("session_id", "=", this.sessionId).where("id", "=", id).$castTo<Event>().executeTakeFirst();
  }

  async last<Event extends StoredEvent = StoredEvent>(type: EventBody["type"]): Promise<Event | undefined> {
    const events = this.queries.selectFrom("events").select(["seq", "id", "body", "sender", "processed_at"]);
    const ofType = events.where((row) => row.and({ session_id: this.sessionId, type })).where(onStream());
    return ofType.orderBy("seq", "desc").limit(1).$castTo<Event>().executeTakeFirst();
  }

  /** Whether a turn waited for somebody as the event `seq` was logged. */
  async waitedAt(seq: number): Promise<boolean> {
    const events = this.queries.selectFrom("events").select("body").where("session_id", "=", this.sessionId);
    const statuses = events.where("type", "like", "session.status%").where("seq", "<", seq);
    const last = await statuses.orderBy("seq", "desc").limit(1).$castTo<Pick<StoredEvent, "body">>().executeTakeFirst();
    return last?.body.type === "session.status_idle" && isWait(last.body);
  }

  /** What the agent left in its outputs folder between two times, and has not changed since. */
  async outputs(since: Date, until: Date): Promise<(ShownFile & { id: string })[]> {
    const files = await this.queries
      .selectFrom("files")
      .select(["id", "filename", "mime_type"])
      .where("session_id", "=", this.sessionId)
      .where(sql<boolean>`created_at between ${since} and ${until}`)
      .orderBy("position")
      .execute();
    return files.map((file) => ({ id: file.id, ...this.#link(file) }));
  }

  /** A file that has since been deleted is left out. */
  async attachments(tenant_id: string, { content }: Message): Promise<ShownFile[]> {
    const shown: ShownFile[] = [];
    for (const block of content) {
      if (block.type === "text") continue;
      const { source } = block;
      if (source.type !== "file") {
        const data = source.type === "text" ? Buffer.from(source.data).toString("base64") : source.data;
        shown.push({ url: `data:${source.media_type};base64,${data}`, mediaType: source.media_type });
        continue;
      }
      const files = this.queries.selectFrom("files").select(["id", "filename", "mime_type"]);
      const file = await files.where((row) => row.and({ tenant_id, id: source.file_id })).executeTakeFirst();
      if (file) shown.push(this.#link(file));
    }
    return shown;
  }

  #link({ id, filename, mime_type }: Record<"id" | "filename" | "mime_type", string>): ShownFile {
    return { url: `${this.#basePath}/v1/files/${id}/content`, mediaType: mediaTypeOf(mime_type), filename };
  }
}
