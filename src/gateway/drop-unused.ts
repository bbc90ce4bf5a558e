import type { Blobs } from "../db/blobs/blobs.ts";
import type { BlobWriter } from "../db/blobs/writer.ts";
import { notify } from "../db/notices.ts";
import type { Principal } from "../db/tables/tenants.ts";
import { DELETIONS_TOPIC } from "../sessions/topics.ts";
import type { Http } from "./context.ts";

/** An upload that was cut off, refused or a repeat must not keep its content, which no erasure or quota could trace. */
export async function dropUnused({ queries }: Blobs, http: Http, writer: BlobWriter): Promise<void> {
  if (await writer.abandon()) await notify(queries, DELETIONS_TOPIC, (http.var.caller as Principal).tenant);
}
