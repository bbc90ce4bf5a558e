import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "vite";
import { expect, test } from "vitest";
import { sees, startBrowser, write } from "../support/browser.ts";
import { opening } from "../support/manual.ts";
import { serveMounted } from "../support/mounted-example.ts";

test("front-ends: the component gets an answer, and has it again after a reload", async () => {
  const { url, project, model } = await serveMounted(opening("docs/mounting.md").js[0]);
  writeFileSync(join(project, "chat.tsx"), opening("docs/front-ends.md").tsx[0]);
  writeFileSync(
    join(project, "main.tsx"),
    `import { createRoot } from "react-dom/client";
    import { Chat } from "./chat.tsx";
    createRoot(document.querySelector("main")).render(<Chat />);`,
  );
  writeFileSync(join(project, "index.html"), '<main></main><script type="module" src="./main.tsx"></script>');
  await build({
    root: project,
    logLevel: "error",
    publicDir: false,
    oxc: { jsx: { development: false } },
    build: { outDir: "public" },
  });

  model.script(["On its way."]);
  const cookies = [{ name: "user", value: "alice", url }];
  const page = await (await startBrowser()).open("about:blank");
  await page.context().addCookies(cookies);
  await page.goto(url);
  await write(page, "Where is my order?");
  await sees(page, "On its way.");
  await page.reload();
  await sees(page, "On its way.");
  expect(await page.locator("p").allInnerTexts()).toEqual(["Where is my order?", "On its way."]);
});
