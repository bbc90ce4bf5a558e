// A folder as one small file: a line of JSON that lists it, then its files' bytes. Brotli's window is wide enough to
// see that a database and its templates are alike, and Node reads it with no other program.
import { lstatSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, brotliDecompressSync, constants } from "node:zlib";

export const compress = (bytes: Buffer | string) =>
  brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_LGWIN]: 24, [constants.BROTLI_PARAM_QUALITY]: 10 } });

export function packFolder(folder: string): Buffer {
  const entries = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .sort()
    .map((path) => ({ path, stat: lstatSync(join(folder, path)) }))
    .filter(({ stat }) => stat.isFile() || stat.isDirectory());
  const listing = entries.map(({ path, stat }) => [path, stat.mode & 0o777, stat.isFile() ? stat.size : null]);
  const files = entries.filter(({ stat }) => stat.isFile()).map(({ path }) => readFileSync(join(folder, path)));
  return compress(Buffer.concat([Buffer.from(`${JSON.stringify(listing)}\n`), ...files]));
}

export function unpackFolder(archive: Buffer, folder: string): void {
  const bytes = brotliDecompressSync(archive);
  let at = bytes.indexOf("\n") + 1;
  for (const [path, mode, size] of JSON.parse(bytes.toString("utf8", 0, at))) {
    if (size === null) mkdirSync(join(folder, path), { mode });
    else writeFileSync(join(folder, path), bytes.subarray(at, at + size), { mode });
    at += size ?? 0;
  }
}
