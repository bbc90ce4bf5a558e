import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, isAbsolute, relative, sep } from "node:path";
import type { Command } from "commander";
import { Exit } from "./exit.ts";
import { command } from "./flags.ts";
import { type Format, printOne } from "./terminal.ts";

interface Flags extends Format {
  out?: string;
  config: string;
}

export function recordCommand(): Command {
  return command(
    "record <session>",
    "write a test that plays a session again, on a scripted model",
    "tenantry record sesn_0123 --out late-refund.test.mjs",
  )
    .option("--out <file>", "where to write it (default: SESSION.test.mjs)")
    .option("--config <file>", "the config that the test runs", "tenantry.config.ts")
    .action(act);
}

async function act(id: string, flags: Flags): Promise<void> {
  if (!existsSync(flags.config))
    throw new Exit(
      "usage",
      `There is no ${flags.config} here. Run this in your project, or name the config with --config.`,
    );
  const [{ readRecording }, { testFile, WARNINGS }] = await Promise.all([
    import("./record/recording.ts"),
    import("./record/test-file.ts"),
  ]);
  const recording = await readRecording(id);
  const file = flags.out ?? `${recording.session.id}.test.mjs`;
  const config = relative(".", flags.config).replaceAll(sep, "/");
  const { code, differences } = testFile(
    recording,
    isAbsolute(config) || /^\.\.\//.test(config) ? config : `./${config}`,
  );

  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, code, { flag: "wx" }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
    throw new Error(`${file} already exists, so nothing was written. Delete it, or name another file with --out.`);
  });
  const paragraphs = [
    `Wrote ${file}. Run it from this folder with: node --test ${file}`,
    WARNINGS.join("\n"),
    ["How it differs from the session:", ...differences.map((difference) => `- ${difference}`)].join("\n"),
  ];
  printOne(flags, { file, warnings: WARNINGS, differences }, paragraphs.join("\n\n"));
}
