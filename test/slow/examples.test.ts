import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { builtEnvironment, inProcess } from "../support/index.ts";

async function example(name: string, script, ...args: string[]) {
  const cwd = fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
  const server = await inProcess(await loadConfig(`${cwd}/tenantry.config.ts`));
  server.model.script(script);
  const { key } = await server.as({ tenant: "acme", roles: ["admin"] });
  const env = { ...builtEnvironment(), TENANTRY_URL: server.url, TENANTRY_KEY: key };
  return { ...(await promisify(execFile)(process.execPath, args, { cwd, env })), requests: server.model.requests };
}

test("invoice extraction takes an upload and prints its fields", async () => {
  const input = { vendor: "Northwind Paper Co.", number: "2026-0142", date: "2026-03-03", currency: "EUR", total: 45 };
  const { stdout, requests } = await example(
    "invoices",
    [{ calls: [{ tool: "structured_output", input }] }],
    "extract.js",
    "invoice.txt",
  );
  expect(JSON.parse(stdout)).toEqual(input);
  expect(JSON.stringify(requests[0].messages)).toContain("Total due: EUR 45.00");
});

test("the weekly report is scheduled, run, and downloaded", async () => {
  const script = ({ results: [sales, written] }) => {
    if (written) return "Done.";
    return {
      calls: [
        sales
          ? { tool: "write", input: { file_path: "/mnt/session/outputs/report.md", content: `# Sales\n${sales.text}` } }
          : { tool: "sales", input: {} },
      ],
    };
  };
  const { stdout } = await example("weekly-report", script, "schedule.js");
  expect(stdout).toMatch(/Next run: .*T0[67]:00.*# Sales.*Anvil/s);
  expect(stdout).not.toContain("Hammock");
});
