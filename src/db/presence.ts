import { once } from "node:events";
import { mkdtemp, rm, symlink } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

// A process shows that it lives by listening on a socket file. Unlike a stored pid, that cannot outlive the process,
// be taken for another process after a reboot, or mean something else in another container.

/** Marks this process as alive at `file` until it dies or the returned function is called. */
export async function announce(file: string): Promise<() => Promise<void>> {
  const server = createServer((socket) => socket.destroy()).unref();
  await byShortPath(file, (path) => once(server.listen(path), "listening"));
  return async () => {
    server.close();
    await rm(file, { force: true });
  };
}

/** Whether the process that announced itself at `file` still lives. When in doubt, it does. */
export function isPresent(file: string): Promise<boolean> {
  return byShortPath(file, async (path) => {
    const socket = connect(path);
    return once(socket, "connect")
      .then(
        () => true,
        (error: NodeJS.ErrnoException) => error.code !== "ECONNREFUSED" && error.code !== "ENOENT",
      )
      .finally(() => socket.destroy());
  });
}

/** A socket's path holds about 100 bytes, and a data folder may lie deeper than that. */
async function byShortPath<T>(file: string, use: (path: string) => Promise<T>): Promise<T> {
  const shortcut = await mkdtemp(join(tmpdir(), "ty-"));
  try {
    await symlink(dirname(file), join(shortcut, "d"));
    return await use(join(shortcut, "d", basename(file)));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}
