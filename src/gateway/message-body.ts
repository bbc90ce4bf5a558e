import type { Blobs } from "../db/blobs/blobs.ts";
import type { ClientEvent } from "../sessions/log/events.ts";
import { checkTexts } from "../sessions/messages/check-texts.ts";
import { anyUser } from "./access.ts";
import type { BodyReader } from "./json-body.ts";

/** A body that may hold messages. Their text files are read with it, so that no transaction waits on blob storage. */
export function messageBody<Body>(
  blobs: Blobs,
  { doc, read }: BodyReader<Body>,
  eventsIn: (body: Body) => readonly ClientEvent[],
): BodyReader<Body> {
  return {
    doc,
    async read(http) {
      const taken = await read(http);
      await checkTexts(blobs, anyUser(http.var.caller).principal, eventsIn(taken.body));
      return taken;
    },
  };
}
