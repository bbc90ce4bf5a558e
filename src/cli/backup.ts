import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Command } from "commander";
import type { Totals } from "../db/backup/format.ts";
import type { BlobOptions } from "../db/blobs/blobs.ts";
import type { Queries } from "../db/database.ts";
import { progressLine } from "./progress.ts";

interface Flags {
  data: string;
  json?: true;
}

interface Target {
  queries: Queries;
  blobs: BlobOptions;
  progress(totals: Totals): void;
}

const storageCommand = (name: string): Command =>
  new Command(name)
    .argument("<file>")
    .option("--data <dir>", "the data folder", "./.tenantry")
    .option("--json", "print JSON");

export function backupCommand(): Command {
  return storageCommand("backup")
    .description("write all data to one file; stop an embedded server first")
    .addHelpText("after", "\nExample:\n  tenantry backup tenantry.backup")
    .action(async (file: string, flags: Flags) => {
      if (!process.env.TENANTRY_DATABASE_URL?.trim() && !existsSync(join(flags.data, "database"))) {
        throw new Error(
          `There is no database in ${resolve(flags.data)}. Name the data folder with --data, or set TENANTRY_DATABASE_URL.`,
        );
      }
      const { writeBackup } = await import("../db/backup/write.ts");
      await withStorage(flags, "Saved", ({ queries, blobs, progress }) => writeBackup(queries, blobs, file, progress));
      console.error("The backup leaves out TENANTRY_SECRET. Keep that safe too: a restore needs it.");
    });
}

export function restoreCommand(): Command {
  return storageCommand("restore")
    .description("load a backup into an empty database, embedded or PostgreSQL")
    .addHelpText(
      "after",
      "\nExample:\n  TENANTRY_SECRET=$(cat .tenantry/secret) TENANTRY_DATABASE_URL=postgres://... tenantry restore tenantry.backup",
    )
    .action(async (file: string, flags: Flags) => {
      const secret =
        process.env.TENANTRY_SECRET?.trim() ||
        (await readFile(join(flags.data, "secret"), "utf8").catch(() => "")).trim();
      if (!secret)
        throw new Error("TENANTRY_SECRET is not set. Set it to the secret of the server that was backed up.");
      const [{ restoreBackup }, { checkRights }, { SCHEMAS }] = await Promise.all([
        import("../db/backup/restore.ts"),
        import("../db/connecting/rights.ts"),
        import("../db/open-database.ts"),
      ]);
      await withStorage(flags, "Restored", async (target) => {
        await checkRights(target.queries, SCHEMAS);
        return restoreBackup(target.queries, { ...target, file, secret });
      });
    });
}

async function withStorage(
  { data, json }: Flags,
  verb: string,
  work: (target: Target) => Promise<Totals>,
): Promise<void> {
  const [{ readEnvironment }, { connect }] = await Promise.all([
    import("../config/environment.ts"),
    import("../db/open-database.ts"),
  ]);
  const { databaseUrl: url, databaseDirectUrl: directUrl, s3 } = readEnvironment(process.env);
  const dataFolder = resolve(data);
  const { queries, close } = await connect({ url, directUrl, dataFolder, report: () => {} });
  const line = progressLine();
  const summary = ({ rows, blobs }: Totals): string => `${verb} ${rows} rows and ${blobs} blobs.`;
  const totals = await work({
    queries,
    blobs: { embedded: !url, dataFolder, s3 },
    progress: (sofar) => line.show(summary(sofar)),
  }).finally(() => {
    line.clear();
    return close();
  });
  console.log(json ? JSON.stringify(totals) : summary(totals));
}
