// Installs Tenantry outside the checkout, and follows the tutorial to its end. Only the ports and the model differ from a reader's.
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { scriptedModel } from "../../src/testing/index.ts";
import { press, sees, startBrowser, write } from "../support/browser.ts";
import { goTo } from "../support/console-desk.ts";
import { root } from "../support/docs.ts";
import { defer, faultsIn, freePort, listening, tempDir, until } from "../support/index.ts";
import { copySource, expectDemoAndEntries, npmRunner } from "../support/install.ts";
import { opening } from "../support/manual.ts";
import { firstTerminal, readStep, secondTerminal } from "../support/tutorial.ts";

/** Each makes what there is to install from, and gives the commands that install it. */
const sources = {
  async "a packed file"(run, source, project) {
    symlinkSync(join(root, "node_modules"), join(source, "node_modules"));
    await run(source, "npm", "pack", "--pack-destination", project);
    return opening("docs/tutorial.md").sh[0];
  },
  async "a git URL"(run, source, project) {
    await run(source, "git", "init");
    await run(source, "git", "add", ".");
    await run(source, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Test");
    return readStep(project, "Installing from a git URL")[0].replace("REPOSITORY_URL", pathToFileURL(source).href);
  },
};

function script({ prompt, results, tools }) {
  if (results.length > 0) return `The tool said: ${results[0].text}`;
  const amount = Number(/\$(\d+)/.exec(prompt)?.[1]);
  if (!amount) return { calls: [{ tool: "lookup", input: { order: "A-1" } }] };
  if (!tools.includes("mcp__app__refund")) return "I cannot refund.";
  return { calls: [{ tool: "refund", input: { order: "A-1", amount } }] };
}

test.each(Object.keys(sources))("from %s, the tutorial works to its end", { timeout: 1_500_000 }, async (name) => {
  const [run, project, model] = [await npmRunner(), tempDir(), await scriptedModel(script)];
  defer(model.close);
  const npm = (commands) => run(project, "sh", "-ec", commands);
  const passes = (count) => new RegExp(`pass ${count}\\n.*fail 0`);
  const step = (number) => readStep(project, `${number}. `);
  const [browser, port] = [await startBrowser(), await freePort()];
  const first = firstTerminal(project, { TENANTRY_MODEL_URL: model.url });
  const second = secondTerminal(project, { TENANTRY_URL: `http://127.0.0.1:${port}` });
  const reader = { browser, port, first, second, model, project, npm };

  expect(await npm(await sources[name](run, await copySource(run), project))).toMatch(passes(2));
  expect(await npm(step(2)[0])).toMatch(passes(3));
  await tryInDev(reader, step(3));
  expect(await npm(step(4)[0])).toMatch(passes(1));
  expect(await npm(step(5)[0])).toMatch(passes(5));
  const strictly = "--noEmit --strict --skipLibCheck --allowImportingTsExtensions --module preserve --target es2023";
  await npm(`${root}/node_modules/.bin/tsc ${strictly} tenantry.config.ts`);
  await serveTwoPlans(reader, step(6));
  await chatInOwnPage(reader, step(7));
  expect(faultsIn(model.requests)).toEqual([]);
  await expectDemoAndEntries(run, project);
});

async function allow(browser, link) {
  const manager = await browser.open(link);
  await goTo(manager, "Approvals");
  await press(manager, "Allow");
}

async function tryInDev({ browser, port, first }, [dev]) {
  const server = first(`${dev.trim()} --port ${port}`);
  const [, alice, manager] = await server.waitFor(/alice.* (http\S+)\n +manager +(http\S+)\n/);
  const page = await browser.open(alice);
  await write(page, 'refund {"order": "A-1", "amount": 500}');
  await allow(browser, manager);
  await sees(page, "Refunded $500 on A-1 at acme.");
  await server.waitFor(/refund.*ask.*allowed by manager/s);
  await server.signal("SIGINT");
}

async function serveTwoPlans({ browser, port, first, second, model }, [serve, tenants, gita, alice, max]) {
  const start = async () => {
    const server = first(`${serve.trim()} --port ${port}`);
    await server.waitFor(listening);
    return server;
  };
  const killed = await start();
  expect(await second(tenants)).toMatchObject({ code: 0 });
  expect(await second(gita)).toMatchObject({ code: 0, out: "I cannot refund.\n" });
  const waiting = await second(alice);
  expect(waiting.code).toBe(3);

  // Step 2 says that an approval outlasts a restart.
  await killed.signal("SIGKILL");
  const server = await start();
  const [id] = /sevt_\w+/.exec(waiting.err);
  expect((await second(max.replace(" ID ", ` ${id} `))).out).toBe(`Allowed ${id}.\n`);
  const { results } = await until(() => model.requests.find(({ results }) => results.length > 0));
  expect(results).toMatchObject([{ text: expect.stringContaining("Refunded $300 on A-1 at acme.") }]);

  const page = await browser.open(`http://127.0.0.1:${port}/#key=${(await second("echo $ALICE")).out.trim()}`);
  await page.getByRole("navigation", { name: "Your chats" }).getByRole("link").click();
  await sees(page, "The tool said:");
  await server.signal("SIGINT");
}

async function chatInOwnPage({ browser, port, first, second, project, npm }, [install, start, link]) {
  const here = (text) => text.replaceAll("3000", port);
  writeFileSync(join(project, "server.mjs"), here(readFileSync(join(project, "server.mjs"), "utf8")));
  await npm(install);
  const server = first(start);
  const [, url] = await server.waitFor(/Open (\S+)\/sign-in\/alice/);
  await sees(await browser.open(url), "Sign in to chat.");

  const page = await browser.open(`${url}/sign-in/alice`);
  await write(page, "Where is order A-1?");
  await sees(page, "delivered");
  await page.reload();
  await sees(page, "delivered");
  for (const count of [0, 1]) {
    await write(page, "Refund $100 of order A-1.");
    await page.getByText("Refunded $100 on A-1 at acme.").nth(count).waitFor();
  }
  await write(page, "Refund $20 of order A-1.");
  await sees(page, "Waiting for a manager");
  await allow(browser, (await second(here(link))).out.trim());
  await sees(page, "Refunded $20 on A-1 at acme.");
  await page.getByText("Waiting for a manager").waitFor({ state: "hidden" });

  await page.goto(`${url}/sign-in/gita`);
  await write(page, "Refund $20 of order A-1.");
  await sees(page, "I cannot refund.");
  expect(await page.getByRole("log").innerText()).not.toContain("Refunded");
  await server.signal("SIGINT");
}
