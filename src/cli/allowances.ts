import type { Command } from "commander";
import { Api } from "./api.ts";
import { command, count, csvOption } from "./flags.ts";
import { type Format, printList, shortTime } from "./terminal.ts";

export function allowancesCommand(): Command {
  return command(
    "allowances",
    "list what is used of each allowance, as a tenant's admin",
    "tenantry allowances --key alice",
  )
    .addOption(csvOption())
    .option("--name <name>", "only this allowance's totals")
    .option("--key <key>", "only this user's, session's or key's")
    .option("--limit <count>", "how many at most", count, 100)
    .action(async ({ name, key, limit, ...flags }: Format & { name?: string; key?: string; limit: number }) =>
      printList<Record<string, string | null>>(
        flags,
        await new Api().list("allowances", { name, key }, limit),
        {
          NAME: (row) => row.name,
          PER: (row) => row.per,
          KEY: (row) => row.key ?? "(erased)",
          USED: (row) => row.used,
          MAX: (row) => row.max ?? "none",
          WITHIN: (row) => row.within ?? "ever",
          "LAST USED (UTC)": (row) => shortTime(row.last_used_at ?? null),
        },
        (name ?? key) === undefined
          ? "Nothing has been used."
          : "No total matches. A name and a user's id must match exactly.",
      ),
    );
}
