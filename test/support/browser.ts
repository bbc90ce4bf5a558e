import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";
import { expect } from "vitest";
import { defer } from "./cleanup.ts";
import { builtEnvironment } from "./programs.ts";

export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };

/**
 * Starts Chromium's headless shell, whose windows cost about half of the whole browser's. `open` gives a window of its own, which
 * fails its test on a script error or a breach of the content policy.
 */
export async function startBrowser() {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium-headless-shell"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({
    executablePath,
    env: { ...builtEnvironment(), LANG: "C.UTF-8" },
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  defer(() => browser.close());
  return {
    async open(url: string, options = {}) {
      const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, locale: "en-US", ...options });
      const problems = [];
      defer(async () => {
        await context.close();
        expect(problems).toEqual([]);
      });
      const page = await context.newPage();
      page.setDefaultTimeout(45_000);
      page.on("pageerror", (error) => problems.push(error.message));
      page.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && problems.push(line.text()));
      await page.goto(url);
      return page;
    },
  };
}

export const press = (page, name: string | RegExp) => page.getByRole("button", { name, exact: true }).click();
export const sees = (page, text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor();

export async function write(page, text: string) {
  await page.getByLabel("Message").fill(text);
  await press(page, "Send");
}

export async function downloaded(page, button: string | RegExp) {
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, button)]);
  return {
    name: download.suggestedFilename(),
    text: Buffer.concat(await (await download.createReadStream()).toArray()).toString(),
  };
}
