import { z } from "@hono/zod-openapi";
import type { Cursor } from "../../db/page.ts";
import type { TimeRange } from "../../db/time-range.ts";

export function encodeCursor(cursor: Cursor | null): string | null {
  return cursor && `page_${cursor.back ? "b" : "a"}${cursor.position.toString(36)}`;
}

const cursor = z
  .string()
  .regex(/^page_[ab][0-9a-z]{1,10}$/, "This is not a page cursor. Pass next_page from the last answer, unchanged.")
  .transform((text): Cursor => ({ back: text[5] === "b", position: Number.parseInt(text.slice(6), 36) }));

export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(100).default(20),
  order: z.enum(["asc", "desc"]).default("desc"),
  page: cursor.optional(),
});

/** For the lists that Managed Agents gives 1,000 at a time. */
export const longLimit = z.coerce.number().int().min(1).max(1000);

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ data: z.ZodArray<Item>; next_page: z.ZodNullable<z.ZodString> }> {
  return z.object({ data: z.array(item), next_page: z.string().nullable() });
}

/** The database refuses some times outside these years, and nothing was created then. */
const LATEST = Date.UTC(9999, 0);

const time = z.iso
  .datetime({ offset: true, error: "Give an RFC 3339 time such as 2026-01-31T09:00:00Z. In a URL, write + as %2B." })
  .transform((text) => new Date(Math.min(Math.max(Date.parse(text), 0), LATEST)))
  .optional();

export const createdAtQuery = z.object({
  "created_at[gt]": time,
  "created_at[gte]": time,
  "created_at[lt]": time,
  "created_at[lte]": time,
});

export function createdAtRange(query: z.output<typeof createdAtQuery>): TimeRange {
  return {
    gt: query["created_at[gt]"],
    gte: query["created_at[gte]"],
    lt: query["created_at[lt]"],
    lte: query["created_at[lte]"],
  };
}
