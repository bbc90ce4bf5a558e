import type { Command } from "commander";
import { Api, pathOf } from "./api.ts";
import { command, group, repeated } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

interface Key {
  id: string;
  user: string;
  roles: string[];
  created_at: string;
}

export function keysCommand(): Command {
  const list = command("list <tenant>", "list a tenant's keys", "tenantry keys list acme").action(
    async (tenant: string, flags: Format) =>
      printList<Key>(
        flags,
        await new Api("operator").list(pathOf("tenants", tenant, "keys")),
        {
          ID: ({ id }) => id,
          USER: ({ user }) => user,
          ROLES: ({ roles }) => roles.join(", "),
          "CREATED (UTC)": ({ created_at }) => shortTime(created_at),
        },
        "This tenant has no keys.",
      ),
  );
  const create = command(
    "create <tenant> <user>",
    "mint a key and print it, once",
    "export TENANTRY_KEY=$(tenantry keys create acme max --role manager)",
  )
    .option("--role <role>", "a role of the user; may be repeated", repeated)
    .action(async (tenant: string, user: string, flags: Format & { role?: string[] }) => {
      const roles = flags.role?.flatMap((given) => given.split(",").map((role) => role.trim()));
      const made = await new Api("operator").post<{ key: string }>(pathOf("tenants", tenant, "keys"), { user, roles });
      printOne(flags, made, made.key);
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
