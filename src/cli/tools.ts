import type { Command } from "commander";
import { type DisabledTool, scopeOf } from "../clients/disabled-tool.ts";
import { Api, pathOf } from "./api.ts";
import { Exit } from "./exit.ts";
import { command, group } from "./flags.ts";
import { type Format, printList, printOne, shortTime } from "./terminal.ts";

type Flags = Format & { tenant?: string; server?: string };

const switching = (name: string, description: string): Command =>
  command(`${name} <tool>`, description, `tenantry tools ${name} refund --tenant acme`)
    .option("--tenant <id>", "for this tenant alone (default: for all)")
    .option("--server <name>", "the MCP server that has the tool");

export function toolsCommand(): Command {
  const list = command("disabled", "list the tools that are switched off", "tenantry tools disabled").action(
    async (flags: Format) =>
      printList<DisabledTool>(
        flags,
        await new Api("operator").list("disabled_tools"),
        {
          TOOL: ({ tool }) => tool,
          SERVER: ({ server }) => server,
          FOR: ({ tenant }) => scopeOf(tenant),
          "SINCE (UTC)": ({ created_at }) => shortTime(created_at),
        },
        "No tool is switched off.",
      ),
  );
  const disable = switching("disable", "deny every call of a tool, from now on").action(
    async (tool: string, { tenant, server, ...flags }: Flags) =>
      printOne(
        flags,
        await new Api("operator").post("disabled_tools", { tool, tenant, server }),
        `${tool} is off for ${scopeOf(tenant)}.`,
      ),
  );
  const enable = switching("enable", "undo that").action(async (tool: string, { tenant, server, ...flags }: Flags) => {
    const api = new Api("operator");
    const off = (await api.list<DisabledTool>("disabled_tools")).filter(
      (row) => row.tool === tool && row.server === (server ?? row.server),
    );
    const [wanted, rival] = off.filter((row) => row.tenant === (tenant ?? null));
    if (!wanted)
      throw new Exit("failed", `${tool} was not switched off for ${scopeOf(tenant)}. "tenantry tools" lists what is.`);
    if (rival)
      throw new Exit("usage", `${tool} is off on ${wanted.server} and on ${rival.server}. Name one with --server.`);
    const others = off.filter((row) => row !== wanted && (!tenant || !row.tenant)).map((row) => scopeOf(row.tenant));
    const sentence =
      others.length > 0
        ? `Undone, but ${tool} is still off for ${others.join(", ")}.`
        : `${tool} is on for ${scopeOf(tenant)}.`;
    printOne(flags, await api.delete(pathOf("disabled_tools", wanted.id)), sentence);
  });
  return group(
    "tools",
    "switch a tool off and on, as the operator",
    ["tenantry tools disable refund", "tenantry tools"],
    list,
    disable,
    enable,
  );
}
