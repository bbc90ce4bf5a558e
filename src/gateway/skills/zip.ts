import { isUtf8 } from "node:buffer";
import { constants } from "node:fs";
import { buffer } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import yauzl, { type Entry, type ZipFile } from "yauzl";
import { SKILL_LIMITS } from "../../agents/skill.ts";
import { Refusal } from "../../db/refusal.ts";
import { relativePath } from "../../workspace/relative-path.ts";

export type NamedFile = readonly [path: string, data: Buffer];

/** Room for folders, and for what macOS adds beside each file. */
const MAX_ENTRIES = 10 * SKILL_LIMITS.files;
const NO_FILE = /[/\\]$|^__MACOSX\/|(^|\/)\.DS_Store$/;

/** Checks a skill's zip by its index alone. No entry can unpack to more than that says. */
export async function openZip(data: Buffer): Promise<{ bytes: number; unpack(): Promise<NamedFile[]> }> {
  const zip = await yauzl.fromBufferPromise(data, { decodeStrings: false }).catch(unreadable);
  if (zip.entryCount > MAX_ENTRIES) throw tooLarge();
  const files = await filesIn(zip).catch(unreadable);
  const bytes = files.reduce((sum, [, { uncompressedSize }]) => sum + uncompressedSize, 0);
  if (files.length > SKILL_LIMITS.files || bytes > SKILL_LIMITS.bytes) throw tooLarge();

  const read = async ([path, entry]: (typeof files)[number]): Promise<NamedFile> => {
    const content = await buffer(await zip.openReadStreamPromise(entry));
    if (crc32(content) !== entry.crc32) throw new Error(`${path} is damaged`);
    return [path, content];
  };
  return {
    bytes,
    async unpack() {
      const unpacked: NamedFile[] = [];
      for (const file of files) unpacked.push(await read(file).catch(unreadable));
      return unpacked;
    },
  };
}

async function filesIn(zip: ZipFile): Promise<[string, Entry][]> {
  const files: [string, Entry][] = [];
  let packed = 0;
  for await (const entry of zip.eachEntry()) {
    // macOS writes UTF-8 and does not say so, which is why the entry's own flag is not asked.
    const name = entry.fileNameRaw.toString();
    if (NO_FILE.test(name)) continue;
    if (!isUtf8(entry.fileNameRaw)) throw new Error(`the name ${JSON.stringify(name)} is not UTF-8`);
    if (entry.isEncrypted()) throw new Error("it has a password");
    if (((entry.externalFileAttributes >>> 16) & constants.S_IFMT) === constants.S_IFLNK)
      throw new Error(`${JSON.stringify(name)} is a link`);
    packed += entry.compressedSize;
    if (packed > zip.fileSize) throw new Error("its entries overlap");
    files.push([relativePath(name), entry]);
  }
  return files;
}

function unreadable(error: Error): never {
  if (error instanceof Refusal) throw error;
  throw new Refusal(
    "invalid",
    `The zip cannot be read: ${error.message.replace(/\.$/, "")}. Make it again, or send the skill's files one by one.`,
  );
}

const tooLarge = (): Refusal =>
  new Refusal(
    "too_large",
    `A skill's zip may unpack to ${SKILL_LIMITS.files} files and ${SKILL_LIMITS.bytes / 2 ** 20} MiB. Leave some out.`,
  );
