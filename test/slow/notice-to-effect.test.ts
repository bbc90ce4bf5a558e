import { expect, test } from "vitest";
import { expectAccessible } from "../support/accessibility.ts";
import { PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { runProgram } from "../support/command.ts";
import { addUser, cliCommand, freePort, message, openSession, openShop, until } from "../support/index.ts";
import { startMail } from "../support/mail.ts";
import { signInThrough, startOidc } from "../support/oidc.ts";
import { startSlack } from "../support/slack.ts";

test("a customer's refund is mailed to staff, who follow the link on a phone, sign in, and pay it; doctor checks each part", async () => {
  const staff = { mia: { org_id: ["acme", "globex"], roles: ["manager"], name: "Mia Lund" } };
  const [oidc, mail, chat, browser, port] = await Promise.all([
    startOidc(staff),
    startMail(),
    startSlack(),
    startBrowser(),
    freePort(),
  ]);
  const url = `http://127.0.0.1:${port}`;
  oidc.allow(`${url}/`);
  const env = { AUTH: JSON.stringify(oidc.auth), PUBLIC_URL: url, SMTP_URL: mail.url, SLACK_URL: chat.url };
  const script = [{ calls: [{ tool: "refund", input: { order: "A-1", amount: 500 } }] }, "It is on its way."];
  const { server, effects, options } = await openShop({ fixture: "notify", script, env, port });
  // Not the first of her tenants, which is where a sign-in would lead without the link.
  const session = await openSession((await addUser(server, { tenant: "globex", user: "bo" })).client, "support");
  await session.post(message("My kettle came broken."));

  const { to, text, links } = await until(() => mail.mails[0]);
  expect([to, links.length]).toEqual([["mia@globex.example"], 1]);
  expect(text).toContain("My kettle came broken.");
  const page = await browser.open(links[0], PHONE);
  await signInThrough(page, "mia");
  await sees(page, "My kettle came broken.");
  expect(page.url()).toBe(links[0]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(PHONE.viewport.width);
  await expectAccessible(page);
  expect([await session.events("user.tool_confirmation"), effects()]).toEqual([[], []]);

  await page.getByRole("textbox", { name: /^amount/ }).fill("300");
  await press(page, /^Allow as edited/);
  await until(async () => (await session.texts()).includes("It is on its way."));
  expect(effects()).toEqual([{ order: "A-1", amount: 300, tenant: "globex", approvedBy: ["mia"] }]);
  await until(() => chat.messages[0]?.says.includes("Edited and allowed by mia."));

  const auth = [oidc.auth, { ...oidc.auth, issuer: `${oidc.url}/mistyped`, tenants: "all" }];
  const wrong = { AUTH: JSON.stringify(auth), SMTP_URL: mail.url.replace("word", "wrong") };
  const variables = {
    ...env,
    ...wrong,
    TENANTRY_MODEL_KEY: "key",
    TENANTRY_MODEL_URL: options.modelUrl,
  };
  const { out } = await runProgram([...cliCommand, "doctor", "--config", options.config], { env: variables });
  for (const line of [
    /^ok +notify slack/,
    /^failed +notify email.*Wrong password/,
    /^ok +auth\[0].*return\//,
    /^failed +auth\[1].*Check "issuer"/,
  ])
    expect(out).toMatch(new RegExp(line, "m"));
});
