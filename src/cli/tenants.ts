import { text } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { isSafeNumber } from "lossless-json";
import type { TenantLimits } from "../db/tables/tenants.ts";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command, group, number, pair } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

interface Tenant {
  id: string;
  name: string;
  vars: Record<string, string>;
  limits: TenantLimits;
  provider: string | { type: string } | null;
  version: number;
  created_at: string;
}

interface Settings extends Format {
  name?: string;
  var?: Record<string, string>;
  usdPerMonth?: number | "none";
  concurrentTurns?: number | "none";
  requestsPerMinute?: number | "none";
  memoryMb?: number | "none";
  storageMb?: number | "none";
  modelKeyStdin?: true;
  provider?: string;
  defaultProvider?: true;
  providerStdin?: true;
}

function limit(given: string): number | "none" {
  if (given.toLowerCase() === "none") return "none";
  const value = number(given);
  if (isSafeNumber(given.trim())) return value;
  throw new InvalidArgumentError("That number is too large or too precise to keep exactly. Use at most 15 digits.");
}

const withSettings = (made: Command): Command =>
  made
    .option("--name <name>", "its name, for people")
    .option("--var <name=value>", "set a variable that tools and rules can read; may be repeated", pair)
    .option("--usd-per-month <amount>", 'its monthly budget, or "none"', limit)
    .option("--concurrent-turns <count>", 'how many turns may run at once, or "none"', limit)
    .option("--requests-per-minute <count>", 'its rate limit, or "none"', limit)
    .option("--memory-mb <count>", 'how much its memory stores may hold, or "none" for the default', limit)
    .option("--storage-mb <count>", 'how much it may store in all, or "none"', limit)
    .option("--model-key-stdin", "read its own model key from standard input; an empty one removes it")
    .addOption(
      new Option("--provider <name>", "put it on one of the config's providers").conflicts([
        "providerStdin",
        "defaultProvider",
      ]),
    )
    .addOption(
      new Option("--provider-stdin", "read a provider of its own from standard input, as JSON").conflicts([
        "modelKeyStdin",
        "defaultProvider",
      ]),
    )
    .option("--default-provider", "put it back on the server's default provider");

async function providerOf({ provider, providerStdin, defaultProvider }: Settings): Promise<unknown> {
  if (provider?.includes("{"))
    throw new Exit(
      "usage",
      "--provider takes a name. Give a provider of its own with --provider-stdin, where no other user can see its key.",
    );
  if (!providerStdin) return defaultProvider ? null : provider;
  try {
    return JSON.parse((await text(process.stdin)).trim());
  } catch {
    // The parser's own message would quote the key.
    throw new Exit("usage", 'Standard input is not JSON. Give a provider such as {"type": "anthropic", "key": "…"}.');
  }
}

async function bodyOf(flags: Settings, old?: Tenant): Promise<object> {
  const given = {
    usd_per_month: flags.usdPerMonth,
    concurrent_turns: flags.concurrentTurns,
    requests_per_minute: flags.requestsPerMinute,
    memory_mb: flags.memoryMb,
    storage_mb: flags.storageMb,
  };
  const changed = Object.entries(given).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, value === "none" ? null : value]],
  );
  return {
    name: flags.name,
    vars: flags.var && { ...old?.vars, ...flags.var },
    limits: changed.length > 0 ? { ...old?.limits, ...Object.fromEntries(changed) } : undefined,
    model_key: flags.modelKeyStdin && ((await text(process.stdin)).trim() || null),
    provider: await providerOf(flags),
    // What was read is sent back with the changes, and must not undo somebody else's.
    version: flags.var || changed.length > 0 ? old?.version : undefined,
  };
}

export function tenantsCommand(): Command {
  const list = command("list", "list tenants", "tenantry tenants list --json").action(async (flags: Format) =>
    printList<Tenant>(
      flags,
      await new Api("operator").list("tenants"),
      {
        ID: ({ id }) => id,
        NAME: ({ name }) => name,
        "USD/MONTH": ({ limits }) => limits.usd_per_month,
        PROVIDER: ({ provider }) => (provider instanceof Object ? `own (${provider.type})` : (provider ?? "default")),
        "CREATED (UTC)": ({ created_at }) => shortTime(created_at),
      },
      "There are no tenants. Make one with: tenantry tenants create ID",
    ),
  );
  const create = withSettings(
    command("create <id>", "create a tenant", "tenantry tenants create acme --var refundLimit=100 --usd-per-month 50"),
  ).action(async (id: string, flags: Settings) =>
    printOne(
      flags,
      await new Api("operator").post("tenants", { id, ...(await bodyOf(flags)) }),
      `Created the tenant ${id}.`,
    ),
  );
  const update = withSettings(
    command("update <id>", "change the settings that are given", "tenantry tenants update acme --usd-per-month 200"),
  ).action(async (id: string, flags: Settings) => {
    const [api, path] = [new Api("operator"), pathOf("tenants", id)];
    printOne(flags, await api.post(path, await bodyOf(flags, await api.get(path))), `Updated the tenant ${id}.`);
  });
  const remove = command("delete <id>", "delete a tenant and all that it owns", "tenantry tenants delete acme --yes")
    .option("--yes", "confirm it")
    .action(async (id: string, flags: Format & { yes?: true }) => {
      if (!flags.yes)
        throw new Exit(
          "usage",
          `This deletes all of ${id}'s sessions, files and keys for good. Add --yes to go ahead.`,
        );
      printOne(flags, await new Api("operator").delete(pathOf("tenants", id)), `Deleted the tenant ${id}.`);
    });
  return group(
    "tenants",
    "manage tenants, as the operator",
    ["tenantry tenants create acme"],
    list,
    create,
    update,
    remove,
  );
}
