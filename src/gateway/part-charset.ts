import { MIMEType } from "node:util";
import type { Busboy } from "busboy";

type PartHeaders = Record<string, string[] | undefined>;

/**
 * Gives a function that, inside a "file" listener, tells the charset that the part declares.
 * Busboy reports a file's type without its parameters, and has no public way to its headers. It puts its header parser in
 * `_hparser` as each part begins, and that parser fills `header`. The charsets in test/files.test.ts pin this.
 */
export function watchCharset(form: Busboy): () => string | undefined {
  let parser: { header: PartHeaders } | null = null;
  let headers: PartHeaders = {};
  Object.defineProperty(form, "_hparser", {
    get: () => parser,
    set(next: typeof parser): void {
      parser = next;
      if (next) headers = next.header;
    },
  });
  return () => {
    try {
      return new MIMEType(headers["content-type"]?.[0] ?? "text/plain").params.get("charset") ?? undefined;
    } catch {
      // Busboy takes a malformed type as none, and a throw in its listener would end the process.
      return undefined;
    }
  };
}
