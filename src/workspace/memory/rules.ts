// What a memory store takes, from the API and from an agent alike.
import { createHash } from "node:crypto";
import { Refusal } from "../../db/refusal.ts";

export const MAX_CONTENT_BYTES = 102_400;
export const MAX_MEMORIES = 2000;
export const MAX_PATH_BYTES = 1024;
const MAX_SEGMENTS = 20;
/** A memory becomes a file. */
const MAX_SEGMENT_BYTES = 255;

export const sha256 = (content: string | Uint8Array): string => createHash("sha256").update(content).digest("hex");

export function checkPath(path: string): void {
  const segments = path.split("/").slice(1);
  const fault =
    (!path.startsWith("/") && 'does not start with "/"') ||
    (Buffer.byteLength(path) > MAX_PATH_BYTES && `is over ${MAX_PATH_BYTES} bytes long`) ||
    (segments.length > MAX_SEGMENTS && `has over ${MAX_SEGMENTS} segments`) ||
    (segments.some((name) => ["", ".", ".."].includes(name)) && 'has a segment that is empty, "." or ".."') ||
    (segments.some((name) => Buffer.byteLength(name) > MAX_SEGMENT_BYTES) &&
      `has a segment of over ${MAX_SEGMENT_BYTES} bytes`) ||
    (/[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/u.test(path) && "has a control or an invisible character in it") ||
    (path !== path.normalize("NFC") && "has an accent as a character of its own, and so is not in Unicode's form NFC");
  if (fault) throw new Refusal("invalid", `The path ${fault}. Give one such as /projects/notes.md.`);
}

export const tooLarge = (bytes: number): Refusal =>
  new Refusal(
    "invalid",
    `The content has ${bytes} bytes, and a memory takes ${MAX_CONTENT_BYTES}. Split it into smaller ones.`,
  );

export function checkContent(content: string): void {
  if (Buffer.byteLength(content) > MAX_CONTENT_BYTES) throw tooLarge(Buffer.byteLength(content));
  if (!content.isWellFormed())
    throw new Refusal("invalid", "The content has half a surrogate pair in it. Cut text only between characters.");
}

/** The request is sound, but the store's state does not allow it. */
export const storeConflict = (message: string): Refusal => new Refusal("conflict", message, { type: "conflict_error" });
