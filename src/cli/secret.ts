import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import type { Environment } from "../config/environment.ts";
import type { Database } from "../db/database.ts";
import type { Rotated } from "../tenants/rotate-secret.ts";
import { Exit } from "./exit.ts";
import { command, withExamples } from "./flags.ts";
import { progressLine } from "./progress.ts";
import { type Format, printOne, tell } from "./terminal.ts";

/** For running processes to answer, and again for them to take up the new secret. */
const WAIT_MS = 2000;

interface Flags extends Format {
  data: string;
  prepare?: true;
}

export function secretCommand(): Command {
  const rotate = command(
    "rotate",
    "move all stored data to a new secret; stop an embedded server first",
    "tenantry secret rotate",
    "TENANTRY_SECRET=$NEW TENANTRY_PREVIOUS_SECRET=$OLD TENANTRY_DATABASE_URL=postgres://... tenantry secret rotate",
  )
    .option("--data <dir>", "the data folder", "./.tenantry")
    .option("--prepare", "only make the data folder's new secret, so that HTTP tools are signed with both")
    .action(async (flags: Flags) => {
      const [{ readEnvironment }, { openDatabase }] = await Promise.all([
        import("../config/environment.ts"),
        import("../db/open-database.ts"),
      ]);
      const [env, dataFolder] = [readEnvironment(process.env), resolve(flags.data)];
      checkSetUp(env, dataFolder, flags);
      const db = await openDatabase({
        url: env.databaseUrl,
        directUrl: env.databaseDirectUrl,
        dataFolder,
        report() {},
      });
      await run(db, env, dataFolder, flags).finally(db.close);
    });
  // With no default, so that "tenantry secret" alone changes nothing.
  const secret = new Command("secret").description("rotate the server's secret").addCommand(rotate);
  return withExamples(secret, "tenantry secret rotate");
}

function checkSetUp({ databaseUrl, secret, previousSecret }: Environment, dataFolder: string, flags: Flags): void {
  const mistake =
    (!databaseUrl &&
      !existsSync(join(dataFolder, "database")) &&
      `There is no database in ${dataFolder}. Name the data folder with --data, or set TENANTRY_DATABASE_URL.`) ||
    (!secret &&
      (databaseUrl || previousSecret || !existsSync(join(dataFolder, "secret"))) &&
      "TENANTRY_SECRET is not set. Set it to the new secret, and TENANTRY_PREVIOUS_SECRET to the old one.") ||
    (secret &&
      flags.prepare &&
      "--prepare is for a secret in the data folder. Restart the servers with both secrets instead.");
  if (mistake) throw new Exit("usage", mistake);
}

async function run(db: Database, env: Environment, dataFolder: string, flags: Flags): Promise<void> {
  const [files, { InstalledSecrets }, { rotateSecret }] = await Promise.all([
    import("../config/server-secrets.ts"),
    import("../db/rotation/installed-secrets.ts"),
    import("../tenants/rotate-secret.ts"),
  ]);
  if (!env.secret) {
    await InstalledSecrets.open(db.queries, await files.givenSecrets(env, dataFolder));
    await files.replaceKeptSecret(dataFolder);
  }
  if (flags.prepare)
    return printOne(flags, { rotated: false }, "The new secret is made. To finish, run this again without --prepare.");
  const line = progressLine();
  const given = await files.givenSecrets(env, dataFolder);
  const done = await rotateSecret(db, { ...given, waitMs: db.embedded ? 0 : WAIT_MS, progress: line.show }).finally(
    line.clear,
  );
  await db.scrub();
  const retired_file = env.secret ? undefined : await files.retireKeptSecret(dataFolder);
  // The last run may have been cut off with only that file left to move.
  if (retired_file) done.rotated = true;
  printOne(flags, { ...done, retired_file }, summaryOf(done));
  if (retired_file) tell(`Only earlier backups need the old secret. Keep ${retired_file} with them, or delete it.`);
  for (const row of done.unreadable) tell(`No secret opens ${row}. Store it again, or delete it.`);
  if (done.unsound_records > 0)
    tell(`${done.unsound_records} audit records had been tampered with, and still fail. Run: tenantry audit verify`);
}

const summaryOf = ({ rotated, encrypted, audit_records }: Rotated): string =>
  rotated
    ? `Rotated the secret. Rows encrypted again: ${encrypted}. Audit records signed again: ${audit_records}.`
    : "The database is on this secret already. To rotate it, set TENANTRY_SECRET to a new one and TENANTRY_PREVIOUS_SECRET to this one.";
