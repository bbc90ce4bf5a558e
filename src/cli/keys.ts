import type { Command } from "commander";
import { Api, pathOf } from "./api.ts";
import { command, group, repeated } from "./flags.ts";
import { type Format, printList, printOne, shortTime, tell } from "./terminal.ts";

interface Key {
  id: string;
  user: string;
  roles: string[];
  label: string | null;
  ending: string | null;
  last_used_at: string | null;
  warnings: string[];
  created_at: string;
}

function warnOf(keys: Key[]): void {
  for (const { id, warnings = [] } of keys) for (const warning of warnings) tell(`Warning for ${id}: ${warning}`);
}

export function keysCommand(): Command {
  const list = command("list <tenant>", "list a tenant's keys", "tenantry keys list acme").action(
    async (tenant: string, flags: Format) => {
      const keys = await new Api("operator").list<Key>(pathOf("tenants", tenant, "keys"));
      printList(
        flags,
        keys,
        {
          ID: ({ id }) => id,
          USER: ({ user }) => user,
          ROLES: ({ roles }) => roles.join(", "),
          LABEL: ({ label }) => label,
          ENDING: ({ ending }) => ending && `…${ending}`,
          "CREATED (UTC)": ({ created_at }) => shortTime(created_at),
          "LAST USED (UTC)": ({ last_used_at, ending }) =>
            shortTime(last_used_at) || (ending ? "never" : "not recorded"),
        },
        "This tenant has no keys.",
      );
      warnOf(keys);
    },
  );
  const create = command(
    "create <tenant> <user>",
    "mint a key and print it, once",
    "export TENANTRY_KEY=$(tenantry keys create acme max --role manager)",
  )
    .option("--role <role>", "a role of the user; may be repeated", repeated)
    .option("--label <text>", "what the key is for, to tell it from the user's others")
    .action(async (tenant: string, user: string, flags: Format & { role?: string[]; label?: string }) => {
      const roles = flags.role?.flatMap((given) => given.split(",").map((role) => role.trim()));
      const made = await new Api("operator").post<Key & { key: string }>(pathOf("tenants", tenant, "keys"), {
        user,
        roles,
        label: flags.label?.trim() || undefined,
      });
      printOne(flags, made, made.key);
      warnOf([made]);
    });
  const revoke = command(
    "revoke <tenant> <id>",
    "revoke a key, and end its streams",
    "tenantry keys revoke acme key_0123",
  ).action(async (tenant: string, id: string, flags: Format) =>
    printOne(flags, await new Api("operator").delete(pathOf("tenants", tenant, "keys", id)), `Revoked ${id}.`),
  );
  return group(
    "keys",
    "manage API keys, as the operator or a tenant's admin",
    ["tenantry keys create acme alice"],
    list,
    create,
    revoke,
  );
}
