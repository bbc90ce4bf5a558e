import { once } from "node:events";
import type { Command } from "commander";
import { unknownUser } from "../clients/status-text.ts";
import { userPath } from "../clients/user-path.ts";
import { Api, pathOf } from "./api.ts";
import { EXIT, Exit } from "./exit.ts";
import { command, group } from "./flags.ts";
import { progressLine } from "./progress.ts";
import { Prompter } from "./prompter.ts";
import { type Format, printList, printOne, safe, shortTime, tell } from "./terminal.ts";

interface Erasure {
  id: string;
  status: "done" | "pending";
}

const pathTo = (tenant: string, user: string): string => {
  if (!user.trim()) throw new Exit("usage", "The user's id is empty. Give one, as tenantry keys list shows it.");
  return `${pathOf("tenants", tenant)}/${userPath(user)}`;
};

async function confirm(user: string): Promise<void> {
  const prompter = new Prompter(() => {});
  const question = `This erases all of ${user}'s sessions, files and keys for good. Go ahead? [y]es, [n]o: `;
  const typed = await prompter.answer(question).catch(() => "");
  prompter.close();
  if (!/^y(es)?$/i.test(typed.normalize("NFKC").trim())) throw new Exit("failed", "Nothing was erased.");
}

export function usersCommand(): Command {
  const exporting = command(
    "export <tenant> <user>",
    "print all that is held about a user, as JSON",
    "tenantry users export acme alice > alice.json",
  ).action(async (tenant: string, user: string) => {
    const { body } = await new Api("operator").send(`${pathTo(tenant, user)}/export`);
    try {
      for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? [])
        if (!process.stdout.write(safe(text))) await once(process.stdout, "drain");
    } catch {
      throw new Exit("failed", "The export was cut short, so do not use it. The server's log has the cause.");
    }
  });
  const erase = command("erase <tenant> <user>", "erase a user for good", "tenantry users erase acme alice")
    .option("--yes", "do not ask first, at a terminal")
    .action(async (tenant: string, user: string, flags: Format & { yes?: true }) => {
      const path = pathTo(tenant, user);
      if (process.stdin.isTTY && !flags.yes) await confirm(user);
      const [api, line] = [new Api("operator"), progressLine()];
      line.show("Erasing…");
      const erasure = (await api.delete(path).finally(line.clear)) as Erasure;
      const pending = `The erasure of ${user} is not done yet, and goes on by itself. Run this again to wait for it.`;
      printOne(
        flags,
        erasure,
        erasure.status === "done" ? `Erased ${user}. What stays calls them ${erasure.id}.` : pending,
      );
      if (erasure.status !== "done") process.exitCode = EXIT.failed;
    });
  const suspend = command(
    "suspend <tenant> <user>",
    "lock a user out, and stop their waiting work",
    "tenantry users suspend acme alice",
  ).action(async (tenant: string, user: string, flags: Format) => {
    const suspension = await new Api("operator").post<{ known: boolean }>(`${pathTo(tenant, user)}/suspension`);
    printOne(flags, suspension, `Suspended ${user}.`);
    if (!suspension.known) tell(unknownUser(user));
  });
  const reinstate = command(
    "reinstate <tenant> <user>",
    "end a suspension",
    "tenantry users reinstate acme alice",
  ).action(async (tenant: string, user: string, flags: Format) =>
    printOne(flags, await new Api("operator").delete(`${pathTo(tenant, user)}/suspension`), `Reinstated ${user}.`),
  );
  const suspended = command("suspended <tenant>", "list who is suspended", "tenantry users suspended acme").action(
    async (tenant: string, flags: Format) =>
      printList<{ user: string; created_at: string }>(
        flags,
        await new Api("operator").list(pathOf("tenants", tenant, "suspensions")),
        { USER: ({ user }) => user, "SINCE (UTC)": ({ created_at }) => shortTime(created_at) },
        "Nobody is suspended.",
      ),
  );
  return group(
    "users",
    "suspend, export or erase a user, as the operator or a tenant's admin",
    ["tenantry users export acme alice > alice.json", "tenantry users erase acme alice"],
    exporting,
    erase,
    suspend,
    reinstate,
    suspended,
  );
}
