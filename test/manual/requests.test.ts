import { expect, test } from "vitest";
import { opening, serveExample } from "../support/manual.ts";

test("the command line lists a session's steps, and prints one as the page shows it", async () => {
  const { ts, sh, text } = opening("docs/requests.md");
  const server = await serveExample(ts[0]);
  server.model.script(["Which order?"]);
  const session = await (await server.as()).session("support");
  await session.send("Where is my order?");

  const { key } = await server.as({ user: "max", roles: ["admin"] });
  const { out } = await server.shell(sh[0], { TENANTRY_KEY: key, SESSION: session.id });
  const size = JSON.stringify(server.model.requests[0].body).length;
  const anyDay = (printed: string) => printed.replace(/\d{4}-\d\d-\d\d/g, "today").trim();
  const [head, row, ...step] = out.split("\n");
  expect(`${head}\n${row}`).toMatch(new RegExp(`^STEP +KIND.*\n1 +main +claude-sonnet-5-6 +${size} `));
  expect(anyDay(step.join("\n"))).toBe(anyDay(text[0].replace(/\d+ bytes/, `${size} bytes`)));
});
