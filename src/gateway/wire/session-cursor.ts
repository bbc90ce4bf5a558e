import { z } from "@hono/zod-openapi";
import type { Cursor } from "../../db/page.ts";
import type { ActivityCursor } from "../../sessions/manage/by-activity.ts";
import { encodeCursor } from "./paging.ts";

/** A cursor in the order of activity is an ordinary one with a time after it. */
export function encodeSessionCursor(cursor: Cursor | ActivityCursor | null): string | null {
  return cursor && "at" in cursor
    ? `${encodeCursor(cursor)}_${cursor.at.getTime().toString(36)}`
    : encodeCursor(cursor);
}

export const activityCursor = z
  .string()
  .regex(
    /^page_[ab][0-9a-z]{1,10}_[0-9a-z]{1,9}$/,
    "This is not a page cursor for order_by=updated_at. Pass next_page from the last answer, unchanged.",
  )
  .transform((text): ActivityCursor => {
    const [position = "", at = ""] = text.slice(6).split("_");
    return { back: text[5] === "b", position: Number.parseInt(position, 36), at: new Date(Number.parseInt(at, 36)) };
  });
