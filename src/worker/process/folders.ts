import { writeFileSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, readlink, realpath, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { announce, isPresent } from "../../db/presence.ts";
import { killGroup } from "../../sandbox/tether.ts";

const TEMP_PREFIX = "tenantry-";

export interface ProcessFolder {
  path: string;
  sockets: string;
  /** Notes the process, and a word from its command line by which a later start can tell that the pid is still its. */
  record(pid: number, word: string): void;
  remove(): Promise<void>;
}

export interface WorkerFolder {
  /** A folder of its own on the data folder's file system. */
  kept: string;
  forProcess(): Promise<ProcessFolder>;
  remove(): Promise<void>;
}

/**
 * Makes a worker's scratch folder. It lies in the temp directory, since it holds sockets, whose paths must be short.
 * The data folder points to it, so that the next start can clear it up after a kill.
 */
export async function makeWorkerFolder(dataFolder: string, workerId: string): Promise<WorkerFolder> {
  const record = join(dataFolder, "workers", workerId);
  await mkdir(record, { recursive: true, mode: 0o700 });
  const withdraw = await announce(join(record, "alive"));
  const temp = await mkdtemp(join(tmpdir(), TEMP_PREFIX));
  await symlink(temp, join(record, "temp"));
  let count = 0;

  return {
    kept: await realpath(record),
    async forProcess() {
      const root = join(temp, String(++count));
      const sockets = join(root, "sockets");
      await mkdir(sockets, { recursive: true });
      return {
        path: root,
        sockets,
        record: (pid, word) => writeFileSync(join(root, "pid"), `${pid} ${word}`),
        remove: () => removeAll(root),
      };
    },
    async remove() {
      await removeAll(temp);
      await withdraw();
      await removeAll(record);
    },
  };
}

/** Ends the processes and removes the temp folders of workers that died on this data folder. Gives their ids. */
export async function sweepDeadWorkers(dataFolder: string): Promise<string[]> {
  const workers = join(dataFolder, "workers");
  const dead: string[] = [];
  for (const id of await readdir(workers).catch(() => [])) {
    if (await isPresent(join(workers, id, "alive"))) continue;
    const temp = await readlink(join(workers, id, "temp")).catch(() => "");
    if (basename(temp).startsWith(TEMP_PREFIX)) {
      for (const folder of await readdir(temp).catch(() => [])) await killOrphan(join(temp, folder, "pid"));
      await removeAll(temp);
    }
    await removeAll(join(workers, id));
    dead.push(id);
  }
  return dead;
}

/** Its tether has normally ended it already. This needs /proc, to be sure that the pid has not been reused. */
async function killOrphan(pidFile: string): Promise<void> {
  const [pid, word] = (await readFile(pidFile, "utf8").catch(() => "")).split(" ");
  if (word && (await readFile(`/proc/${pid}/cmdline`, "utf8").catch(() => "")).includes(word)) killGroup(Number(pid));
}

function removeAll(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
