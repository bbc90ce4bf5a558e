// Opening examples of the manual that install packages or make a database of their own.
import { expect, test } from "vitest";
import { provider } from "../support/live-doctor.ts";
import { opening, serveExample } from "../support/manual.ts";
import { startRegistry } from "../support/registry.ts";
import { onLoopback, replaced } from "../support/replaced.ts";

test("packages: the shell finds both packages, and a second session installs nothing", async () => {
  const registry = await startRegistry();
  // These have the real packages' names, and none of their code.
  registry.pip("pandas", "2.2.3", { "pandas.py": '__version__ = "2.2.3"\n' });
  registry.npm("papaparse", "5.0.0", { "index.js": 'module.exports = "parser";' });
  const { ts, sh } = opening("docs/packages.md");
  const server = await serveExample(
    replaced(ts[0], {
      '"https://pypi.org/simple"': JSON.stringify(registry.registries.pip),
      "https://registry.npmjs.org": registry.registries.npm,
      ...onLoopback,
    }),
  );
  const inNewSession = async (command: string) => {
    server.model.script([{ calls: [{ tool: "bash", input: { command } }] }, "Done."]);
    const session = await (await server.as()).session("analyst");
    await session.send("Try it.");
    return (await session.decide({ result: "allow" })).calls[0].result;
  };

  expect(await inNewSession(sh[0])).toBe("2.2.3");
  expect(server.model.requests[0].system).toContain("pandas");
  const asked = registry.asked();
  expect(await inNewSession(`node -p 'require("papaparse")'`)).toBe("parser");
  expect(registry.asked()).toBe(asked);
});

test("provider: doctor --live says what it may spend, and prints the rows that the page shows", async () => {
  const server = await serveExample('export default { agents: { support: { model: "claude-sonnet-5-6" } } };');
  const model = await provider();
  const { sh, text } = opening("docs/provider.md");
  const { code, out, err } = await server.shell(replaced(sh[0], { "…": "made-up-key" }), {
    TENANTRY_MODEL_URL: model.url,
  });

  expect(err, out).toContain(`at ${model.url}. This spends at most $0.30.`);
  const rows = out.trimEnd().split("\n").slice(-6);
  expect(rows.map((row) => /^\w+ +live \w+/.exec(row)?.[0])).toEqual(text[0].trimEnd().split("\n"));
  expect(code).toBe(0);
});
