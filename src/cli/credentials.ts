import { text } from "node:stream/consumers";
import type { Command } from "commander";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command, group } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

const PATH = "vaults/me/credentials";
const ADD = "tenantry credentials add https://api.github.com < token.txt";

interface Credential {
  id: string;
  auth: { type: string; mcp_server_url: string };
  created_at: string;
}

export function credentialsCommand(): Command {
  const list = command("list", "list your credentials", "tenantry credentials list").action(async (flags: Format) =>
    printList<Credential>(
      flags,
      await new Api().list(PATH),
      {
        ID: ({ id }) => id,
        URL: ({ auth }) => auth.mcp_server_url,
        TYPE: ({ auth }) => auth.type,
        "CREATED (UTC)": ({ created_at }) => shortTime(created_at),
      },
      "You have no credentials.",
    ),
  );
  const add = command("add <url>", "store a token from standard input, in place of any for that URL", ADD).action(
    async (url: string, flags: Format) => {
      if (process.stdin.isTTY) throw new Exit("usage", `Give the token on standard input: ${ADD}`);
      const auth = { type: "static_bearer", mcp_server_url: url, token: await text(process.stdin) };
      const made = await new Api().post<Credential>(PATH, { auth });
      printOne(flags, made, `Stored ${made.id}.`);
    },
  );
  const remove = command("remove <id>", "delete a credential", "tenantry credentials remove vcrd_0123").action(
    async (id: string, flags: Format) =>
      printOne(flags, await new Api().delete(`${PATH}/${pathOf(id)}`), `Removed ${id}.`),
  );
  return group("credentials", "manage your own tokens for outside services", [ADD], list, add, remove);
}
