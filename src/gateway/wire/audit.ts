import { z } from "@hono/zod-openapi";
import type { AuditRecord } from "../../audit/chain.ts";
import type { Verification } from "../../audit/read.ts";
import { createdAtQuery, pageQuery } from "./paging.ts";

const filter = z.string().optional();

export const filterQuery = createdAtQuery.extend({ session_id: filter, action: filter, actor: filter, tool: filter });

export const recordsQuery = pageQuery.extend(filterQuery.shape);

export const recordSchema = z
  .object({
    seq: z.number(),
    at: z.string(),
    action: z.string(),
    actor: z.string(),
    session_id: z.string().nullable(),
    tool: z.string().nullable(),
    input: z.unknown(),
    hash: z.string(),
  })
  .openapi("AuditRecord", { description: "The other fields depend on `action`." });

export function wireRecord(record: AuditRecord): z.output<typeof recordSchema> {
  const { position: seq, at, action, actor, session_id, tool, body, hash } = record;
  return { seq, at: at.toISOString(), action, actor, session_id, tool, input: null, ...JSON.parse(body), hash };
}

const head = z
  .string()
  .regex(/^\d{1,15}:[0-9a-f]{0,64}$/, "Pass the head of an earlier answer, unchanged.")
  .transform((text) => ({ seq: Number.parseInt(text, 10), hash: text.slice(text.indexOf(":") + 1) }));

export const verifyQuery = z.object({ head: head.optional() });

export const verificationSchema = z.object({
  ok: z.boolean(),
  records: z.number().describe("How many records are sound."),
  head: z.string().describe("Keep it elsewhere and pass it next time, to detect a cut-off tail."),
  problem: z.object({ seq: z.number(), reason: z.enum(["altered", "missing"]) }).nullable(),
});

export function wireVerification({ head: { seq, hash }, problem }: Verification): z.output<typeof verificationSchema> {
  return { ok: !problem, records: seq, head: `${seq}:${hash}`, problem: problem ?? null };
}

/** A page's cursor, a dot, and the last record that the log had when the first page was read. */
export const boundedCursor = z
  .string()
  .regex(/^\w+\.\d{1,15}$/, "This is not a page cursor. Pass next_page from the last answer, unchanged.")
  .transform((text) => text.split("."))
  .pipe(z.tuple([pageQuery.shape.page.unwrap(), z.string().transform(Number)]));
