import { randomBytes } from "node:crypto";
import { chmod, mkdir, rename } from "node:fs/promises";
import { posix } from "node:path";
import type { Bytes } from "../../db/tables/files.ts";
import { ifGone, pinned, raw, toBytes, toText } from "../pinned.ts";

/** Leaves room for a number within a file system's 255 bytes. */
const NAME_CHARACTERS = 50;

/** Moves files that a store did not take from its folder to a new one in the workspace. Gives where each now is, from the workspace. */
export async function setAside(
  { folder, workspace }: { folder: string; workspace: string },
  files: readonly Bytes[],
  handOver: (path: Buffer) => Promise<void>,
): Promise<Map<Bytes, string>> {
  const moved = new Map<Bytes, string>();
  if (files.length === 0) return moved;
  const aside = `unsaved-memory-${randomBytes(4).toString("hex")}`;
  await writable(toBytes(workspace), async (parent) => {
    await mkdir(raw(`${parent}/${aside}`));
    await handOver(raw(`${parent}/${aside}`));
  });
  await pinned(`${toBytes(workspace)}/${aside}`, async (to) => {
    for (const [index, file] of files.entries()) {
      const name = `${index + 1}-${[...toText(posix.basename(file))].slice(-NAME_CHARACTERS).join("")}`;
      await writable(posix.dirname(`${toBytes(folder)}/${file}`), (from) =>
        rename(raw(`${from}/${posix.basename(file)}`), raw(`${to}/${toBytes(name)}`)),
      ).then(() => moved.set(file, `${aside}/${name}`), ifGone);
    }
  });
  return moved;
}

/** An agent can make a folder read-only, which would stop a server that is not root. */
function writable(folder: Bytes, use: (name: Bytes) => Promise<void>): Promise<void> {
  return pinned(folder, async (name, { mode }) => {
    await chmod(raw(name), (Number(mode) & 0o777) | 0o700);
    await use(name);
  });
}
