import { StorageFault } from "../db/blobs/backends.ts";
import type { Blobs } from "../db/blobs/blobs.ts";
import { unlessLate } from "../db/deadline.ts";
import type { ClientEvent } from "../sessions/log/events.ts";
import { checkTexts } from "../sessions/messages/check-texts.ts";
import { anyUser } from "./access.ts";
import type { BodyReader } from "./json-body.ts";

const PATIENCE_MS = 1000;

/**
 * A body that may hold messages. Their text files are read with it, so that no transaction waits on blob storage. If that is
 * slow or failing, the message is taken unchecked, and its turn says what is wrong.
 */
export function messageBody<Body>(
  blobs: Blobs,
  { doc, read }: BodyReader<Body>,
  eventsIn: (body: Body) => readonly ClientEvent[],
): BodyReader<Body> {
  return {
    doc,
    async read(http) {
      const taken = await read(http);
      const checked = checkTexts(blobs, anyUser(http.var.caller).principal, eventsIn(taken.body));
      await (blobs.place === "s3" ? unlessLate(PATIENCE_MS, checked) : checked).catch((error: unknown) => {
        if (!(error instanceof StorageFault)) throw error;
      });
      return taken;
    },
  };
}
