// This host's copies of sessions' and teams' files, and of packages. They only save fetching the files again, so any can be discarded.
import { execFile } from "node:child_process";
import { mkdir, readdir, realpath, rename } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { sql } from "kysely";
import type { Queries } from "../db/database.ts";
import { newId } from "../db/ids.ts";
import { ifGone } from "./pinned.ts";

export class LocalFolders {
  readonly #data: string;

  private constructor(data: string) {
    this.#data = data;
  }

  static async open(dataFolder: string): Promise<LocalFolders> {
    for (const name of ["sessions", "packages", "trash"])
      await mkdir(join(dataFolder, name), { recursive: true, mode: 0o700 });
    return new LocalFolders(await realpath(dataFolder));
  }

  /** The folder of a session, by its id, or of a team, by its key. */
  of(id: string): string {
    return join(this.#data, "sessions", id);
  }

  /** A new, empty folder for packages, which lasts no longer than its worker. */
  async forPackages(worker: string): Promise<string> {
    const folder = join(this.#data, "packages", worker, newId("folder"));
    await mkdir(folder, { recursive: true });
    return folder;
  }

  /** Discards the packages of workers that have stopped or died, whole or half installed. */
  async discardOrphanedPackages(): Promise<void> {
    const owners = await readdir(join(this.#data, "packages"));
    const running = await readdir(join(this.#data, "workers"));
    for (const worker of owners.filter((id) => !running.includes(id)))
      await this.discard(join(this.#data, "packages", worker));
  }

  /** Takes a folder away in one step, so that nobody can take what is left of it for the whole. */
  async discard(folder: string): Promise<void> {
    await rename(folder, join(this.#data, "trash", newId("folder"))).catch(ifGone);
  }

  /** Discards the copies of sessions that have gone, have ended, or have slept for a day. */
  async discardUnwanted(queries: Queries): Promise<void> {
    const local = await readdir(join(this.#data, "sessions"));
    const wanted = sql`status <> 'terminated' and (due or updated_at > now() - interval '1 day')`;
    const { rows } = await sql<{ id: string }>`
      select id from unnest(${local}::text[]) as local (id)
      where not exists (select from sessions where sessions.id = local.id and ${wanted})
        and not exists (select from sessions where team_key = local.id and ${wanted})`.execute(queries);
    for (const { id } of rows) await this.discard(this.of(id));
  }

  /** An agent can leave folders that are read-only, or nested deeper than a path can name. These programs cope with both. */
  async emptyTrash(): Promise<void> {
    const cwd = join(this.#data, "trash");
    const names = await readdir(cwd);
    const script = 'chmod -R u+rwx -- "$@" 2>/dev/null; rm -rf -- "$@"';
    while (names.length > 0)
      await promisify(execFile)("/bin/sh", ["-c", script, "sh", ...names.splice(0, 500)], {
        cwd,
        env: { PATH: "/usr/bin:/bin" },
      });
  }
}
