import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { openBlobs } from "../src/db/blobs/blobs.ts";
import { collectBlobs } from "../src/db/blobs/collect.ts";
import { BlobWriter, CHUNK_BYTES } from "../src/db/blobs/writer.ts";
import { openDatabase } from "../src/db/open-database.ts";
import { createTenant } from "../src/tenants/tenants.ts";
import { SyncedFolder } from "../src/workspace/synced-folder.ts";
import { deleteTree, readTree } from "../src/workspace/trees.ts";
import { databases, defer, freshDatabase, freshDataFolder, tempDir } from "./support/index.ts";
import { startS3 } from "./support/s3.ts";

const sh = (cwd, script) =>
  execFileSync("bash", ["--norc", "-ec", script], { cwd, encoding: "latin1", env: { PATH: "/usr/bin:/bin" } });
const listing = (folder) =>
  sh(folder, "find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -printf '%Ts ' -exec md5sum {} \\; | sort");

const PLACES = { embedded: ["folder"], postgres: ["database", "s3"] };

describe.each(databases.flatMap((kind) => PLACES[kind]))("with blobs in the %s store", (place) => {
  let db;
  let blobs;
  let count = 0;
  beforeAll(async () => {
    const dataFolder = freshDataFolder();
    db = await openDatabase({
      url: place === "folder" ? undefined : await freshDatabase(),
      dataFolder,
      report: () => {},
    });
    defer(db.close);
    blobs = openBlobs(db.queries, {
      embedded: db.embedded,
      dataFolder,
      s3: place === "s3" ? await startS3() : undefined,
    });
    expect(blobs.place).toBe(place);
  });

  async function newTree() {
    const tree = { tenant: `t${++count}`, id: "tree" };
    await db.transaction((tx) => createTenant(tx, tree.tenant, {}));
    const copy = async (path = join(realpathSync(tempDir()), "files")) => {
      mkdirSync(path, { recursive: true });
      const folder = new SyncedFolder({ blobs, handOver: async () => {} }, tree, path);
      await folder.recall();
      await folder.restore();
      const save = (bytes = 2 ** 30) => folder.save(bytes, db.transaction);
      return {
        path,
        folder,
        save,
        run(script) {
          sh(path, script);
          return save();
        },
      };
    };
    const stored = () => db.queries.selectFrom("blobs").selectAll().where("tenant_id", "=", tree.tenant).execute();
    return { tree, copy, stored };
  }

  test("a folder comes back with its modes, empty folders, odd names and links as links", async () => {
    const { copy } = await newTree();
    const [first, second] = [await copy(), await copy()];
    await first.run(`mkdir -p empty a/b 'c d'; echo hi > a/b/file; printf '' > zero; echo x > run; chmod 750 run; touch -d 2020-02-02 run
      echo 1 > $'new\\nline'; echo 2 > $'not-utf8-\\xff\\xfe'; echo 3 > 发票😀; echo 4 > ./-rf; echo 5 > 'back\\slash%_'; echo 6 > A; echo 7 > 'c d/e'
      ln -s /etc/passwd outside; ln -s a/b inside; ln -s nowhere dangling; chmod 555 'c d'`);
    await second.folder.restore();
    expect(listing(second.path)).toBe(listing(first.path));

    await first.run(
      "chmod 755 'c d'; rm -r a inside 'c d' run; echo now a file > a; mkdir inside run; ln -sfn elsewhere dangling; chmod 600 A",
    );
    await second.folder.restore();
    expect(listing(second.path)).toBe(listing(first.path));
  });

  test("only new content is stored, in chunks, and apart for each tenant", async () => {
    const [ours, theirs] = [await newTree(), await newTree()];
    const [first, other] = [await ours.copy(), await theirs.copy()];
    const big = randomBytes(5 * CHUNK_BYTES + 7);
    for (const { path, save } of [first, other]) {
      writeFileSync(join(path, "big"), big);
      await save();
    }
    await first.run("cp big copy; echo more >> big; mkfifo pipe");
    expect([(await ours.stored()).length, (await theirs.stored()).length]).toEqual([7, 6]);
    expect(readFileSync(join((await ours.copy()).path, "copy")).equals(big)).toBe(true);
  });

  test("a local copy is reused where it is current, and put right where it is not", async () => {
    const { copy } = await newTree();
    const first = await copy();
    sh(first.path, "echo kept > kept; echo good > changed");
    // A file that has only just changed is not trusted to be unchanged.
    await sleep(50);
    await first.save();
    await first.folder.remember();
    const { ctimeMs } = statSync(join(first.path, "kept"));
    sh(first.path, "touch -r changed time; echo evil > changed; touch -r time changed");
    await copy(first.path);
    expect(sh(first.path, "ls; cat changed")).toBe("changed\nkept\ngood\n");
    expect(statSync(join(first.path, "kept")).ctimeMs).toBe(ctimeMs);
  });

  test("two writers at once lose nothing, even under one name", async () => {
    const { copy } = await newTree();
    await (await copy()).run("mkdir dir; echo old > edited");
    const [one, two] = [await copy(), await copy()];
    await one.run("echo a > one; echo b > both; echo c > edited; echo d > dir/new; mkdir clash; echo e > clash/in");
    await two.run("echo f > two; echo g > both; rm edited; rmdir dir; echo h > clash");
    expect(sh((await copy()).path, "find . -type f -exec cat {} + | sort | xargs")).toBe("a b c d e f g h\n");
  });

  test("a folder over its cap is not saved", async () => {
    const { copy, stored } = await newTree();
    const { path, save } = await copy();
    sh(path, "truncate -s 1G sparse");
    await expect(save(2 ** 20)).rejects.toMatchObject({ cap: "workspace" });
    expect(await stored()).toEqual([]);
  });

  test("blobs are collected once nothing refers to them, and not while a writer is about to", async () => {
    const { tree, copy, stored } = await newTree();
    const { run } = await copy();
    await run("echo one > a; echo two > b; echo three > c");
    const keys = (await stored()).map(({ key }) => key);
    const writer = new BlobWriter(blobs, tree.tenant);
    await writer.add([Buffer.from("two\n")]);
    await writer.flush();
    await run("rm b c");
    await collectBlobs(blobs);
    expect(await stored()).toHaveLength(2);

    await db.transaction((tx) => writer.release(tx).then(() => deleteTree(tx, tree)));
    await collectBlobs(blobs, tree.tenant);
    expect(await stored()).toEqual([]);
    for (const key of keys) await expect(blobs.at(place).get(key)).rejects.toThrow();
  });

  // The store plays no part in this one, and it needs Python, which only the system suite has.
  if (place !== "database") return;
  test("a folder that keeps being swapped for a link never lets a file from outside in", async () => {
    const { tree, copy } = await newTree();
    const [{ path, save }, outside] = [await copy(), tempDir()];
    sh(outside, "echo CANARY > file; touch secret");
    sh(path, `mkdir dir; echo ours > dir/file; ln -s ${outside} link`);
    const swap = "import ctypes\nwhile True: ctypes.CDLL(None).renameat2(-100, b'dir', -100, b'link', 2)";
    const swapper = spawn("/usr/bin/python3", ["-c", swap], { cwd: path, env: {} });
    defer(() => swapper.kill("SIGKILL"));
    const seen = new Set();
    for (let round = 0; round < 60; round++) {
      await save();
      for (const [name, { kind, size }] of await readTree(db.queries, tree))
        if (kind === "file") seen.add(`${name.split("/")[1]} ${size}`);
    }
    expect([...seen]).toEqual(["file 5"]);
  });
});
