import { expect, test } from "vitest";
import { press, sees, startBrowser, write } from "../support/browser.ts";
import { callText } from "../support/desk.ts";
import { addUser, inProcess, obey, openRunner } from "../support/index.ts";
import { authorize, complete, oauthServer, REDIRECT_URI } from "../support/oauth-server.ts";

const [GITHUB, NOTES] = ["https://api.github.test", "https://notes.test"];

function configFor(oauth, got: string[]) {
  const using = (url: string) => ({
    description: "Uses a service.",
    input: { type: "object" },
    credentials: [url],
    run: async (_, call) => void got.push(await call.credential(url)),
  });
  return {
    services: { github: { url: GITHUB, oauth: oauth.config }, notes: { url: NOTES } },
    agents: { support: { model: "claude-sonnet-5-6", tools: { issue: using(GITHUB), note: using(NOTES) } } },
  };
}

test("calls on two workers that find a user's token run out refresh it once", async () => {
  const [oauth, got] = [await oauthServer(() => REDIRECT_URI), []];
  const first = await inProcess(configFor(oauth, got), { TENANTRY_CAPACITY: "2" });
  const second = await inProcess(configFor(oauth, got), {
    TENANTRY_CAPACITY: "2",
    TENANTRY_DATABASE_URL: first.databaseUrl,
  });
  const { client } = await addUser(first);
  oauth.state.expiresIn = 1;
  await complete(client, await authorize(client, "github"));
  oauth.state.expiresIn = 3600;

  let [arrived, release] = [0, () => {}];
  const all = new Promise<void>((resolve) => (release = resolve));
  for (const { model } of [first, second]) {
    model.script(async (request) => {
      if (++arrived === 4) release();
      await all;
      return obey(request);
    });
  }
  await Promise.all([1, 2, 3, 4].map(async () => (await openRunner(client, "support")).run(["issue", {}])));
  expect([first, second].map(({ model }) => model.requests.length > 0)).toEqual([true, true]);
  expect([oauth.state.refreshes, got]).toEqual([1, Array(4).fill(oauth.state.tokens[1])]);
});

test("in the console, a user connects by OAuth or with a token, the call goes on, and they can disconnect", async () => {
  const [oauth, got] = [await oauthServer(() => `${server.url}/`), []];
  const server = await inProcess(configFor(oauth, got));
  server.model.script(obey);
  const page = await (await startBrowser()).open(`${server.url}/#key=${(await addUser(server)).key}`);

  await write(page, callText("issue", {}));
  await press(page, "Connect github");
  await sees(page, "Done.");
  expect(await page.locator(".call .badge").allTextContents()).toEqual(["done"]);
  expect(page.url()).toMatch(/\/#\/chat\/sesn_\w+$/);
  await write(page, callText("note", {}));
  await page.getByLabel("Your token for notes").fill(" notes-token ");
  await press(page, "Save");
  await expect.poll(() => got, { timeout: 30_000 }).toEqual([oauth.state.tokens[0], "notes-token"]);

  await page.getByRole("link", { name: "Accounts" }).click();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("row", { name: GITHUB }).getByRole("button", { name: "Disconnect" }).click();
  await sees(page, "Connect github");
});
