// Text files and their charsets. A file's stored type is "type/subtype", with ";charset=label" if its sender declared one.
import { Refusal } from "../db/refusal.ts";

const PARAMETER = ";charset=";
const DEFAULT = "utf-8";
const SAYS_TEXT = /^text\/|^application\/(json|xml|yaml)$/;
const SHOWN_AS_BYTES = /^(application\/pdf|image\/(jpeg|png|gif|webp))$/;
/** These decode, but no text holds them: UTF-16 read as UTF-8 gives NULs, and in the wrong byte order U+FFFE. */
const NOT_TEXT = /[\0\ufffe]/;
const MAX_LABEL = 40;

export const mediaTypeOf = (storedType: string): string => storedType.split(PARAMETER, 1)[0] as string;

/**
 * Whether a file is read as text, which `decodeText` then checks. A type cannot rule that out: senders guess it from the
 * name, so TypeScript comes as video/mp2t, and on Windows a CSV comes as application/vnd.ms-excel.
 */
export const isText = (storedType: string): boolean => !SHOWN_AS_BYTES.test(mediaTypeOf(storedType));

export function withCharset(mediaType: string, charset: string | undefined): string {
  const label = charset?.trim().toLowerCase().slice(0, MAX_LABEL);
  return label && label !== DEFAULT && isText(mediaType) ? `${mediaType}${PARAMETER}${label}` : mediaType;
}

/** The text of a file, in its declared charset or else UTF-8. Throws a refusal that calls the file `name`. */
export function decodeText(bytes: Uint8Array, storedType: string, name: string): string {
  const charset = storedType.split(PARAMETER)[1] ?? DEFAULT;
  const type = mediaTypeOf(storedType);
  const rule = SAYS_TEXT.test(type) ? "" : ` It is ${type}, and a document must be PDF or text.`;
  const refusal = (cause: string): Refusal =>
    new Refusal(
      "invalid",
      `The file ${name} ${cause}.${rule} Upload it with its charset declared, as in "Content-Type: text/plain; charset=gbk", save it as UTF-8, or attach it as a resource.`,
    );
  let text: string;
  try {
    const decoder = new TextDecoder(charset, { fatal: true });
    // Without `stream`, Node 20.20 reads windows-1252 as Latin-1. The euro sign in test/files.test.ts pins this.
    text = decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch (error) {
    throw refusal(
      error instanceof RangeError
        ? `declares the unknown charset ${JSON.stringify(charset)}`
        : `is not valid ${charset} text`,
    );
  }
  if (NOT_TEXT.test(text)) throw refusal(`is not ${charset} text: read as that, it holds NUL or U+FFFE`);
  return text;
}
