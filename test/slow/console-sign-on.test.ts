import { once } from "node:events";
import { createServer } from "node:http";
import { beforeAll, expect, test, vi } from "vitest";
import { mountGateway } from "../../src/gateway/host/mount-gateway.ts";
import { Metrics } from "../../src/telemetry/metrics.ts";
import { expectAccessible } from "../support/accessibility.ts";
import { PHONE, press, sees, startBrowser } from "../support/browser.ts";
import { gatewayAlone, support } from "../support/gateway.ts";
import { addUser, defer } from "../support/index.ts";
import { oauthServer } from "../support/oauth-server.ts";
import { signInThrough, startOidc } from "../support/oidc.ts";
import { waitAndGrant } from "../support/wait-and-grant.ts";

let gateway;
let browser;
/** The console of a second gateway, in a host that signs in whoever has the cookie `host=USER`. */
let mounted;
let max;
let link;
let staffUrl;

beforeAll(async () => {
  const host = createServer();
  await once(host.listen(0, "127.0.0.1"), "listening");
  defer(() => host.close().closeAllConnections());
  mounted = `http://127.0.0.1:${host.address().port}/agents/`;
  const [staff, globex, github] = await Promise.all([
    startOidc({ sam: { name: "Sam Ōno" } }),
    startOidc({ max: { org_id: "globex", name: "Max Roth" }, nobody: { org_id: [] } }),
    oauthServer(() => mounted),
  ]);
  const auth = [
    { ...staff.auth, tenants: "all", claims: {}, userPrefix: "staff:" },
    { ...globex.auth, tenants: ["globex"], login: { ...globex.auth.login, label: "Globex" } },
  ];
  staffUrl = staff.url;
  const services = { github: { url: "https://github.test/", oauth: github.config } };
  [gateway, browser] = await Promise.all([
    gatewayAlone("postgres", { auth, services, privateHosts: ["127.0.0.1"] }),
    startBrowser(),
  ]);
  const askHost = ({ headers }) => headers.cookie?.includes("host=hal") && { tenant: "acme", user: "hal" };
  const second = await mountGateway({ ...gateway.options, metrics: new Metrics(), basePath: "/agents", askHost });
  defer(second.close);
  host.on("request", second.listener);
  for (const provider of [staff, globex]) provider.allow(`${gateway.url}/`, mounted);

  await addUser(gateway, { tenant: "acme" });
  max = await addUser(gateway, { tenant: "globex", user: "max" });
  const { approval_id } = await waitAndGrant(gateway.db, (await max.client.beta.sessions.create(support)).id);
  link = `?tenant=globex#/approvals/${approval_id}`;
});

const buttons = (page) => page.getByRole("button", { name: /^Sign in with/ }).allTextContents();
const isSignedIn = (page, name: string) => sees(page.locator(".who"), name);

test("a link leads through the issuer to its card, again after expiry, and signing out stays out", async () => {
  const page = await browser.open(mounted + link, PHONE);
  await page.getByRole("button", { name: "Sign in with Globex" }).hover();
  await expectAccessible(page);
  await signInThrough(page, "max", "Globex");
  await sees(page, "confidential");
  await isSignedIn(page, "Max Roth");
  expect(page.url()).toBe(mounted + link);
  expect((await max.client.get("/v1/approvals?status=pending")).data).toHaveLength(1);

  await page.goto("about:blank");
  defer(vi.useRealTimers);
  const renewed = page.waitForResponse("**/v1/sign-in/complete");
  vi.setSystemTime(Date.now() + 11 * 60_000);
  await page.goBack({ waitUntil: "commit" });
  expect((await renewed).status()).toBe(200);
  await sees(page, "confidential");
  expect(page.url()).toBe(mounted + link);

  await press(page, "Sign out");
  await page.reload();
  await press(page, "Sign in with Globex");
  await page.getByLabel("Account", { exact: true }).waitFor();
});

test("a visitor finds their own issuer by its tenant, and is told why a sign-in failed", async () => {
  const page = await browser.open(`${gateway.url}/#/approvals`);
  await page.getByLabel("Your organisation's id").fill("globex");
  expect(await buttons(page)).toEqual(["Sign in with Example ID"]);
  await page.keyboard.press("Enter");
  await sees(page, "Sign in with Globex");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await press(page, "Cancel");
  await sees(page.getByRole("alert"), "cancelled or denied at Globex");
  await signInThrough(page, "nobody", "Globex");
  await sees(page.getByRole("alert"), "grants you no tenant");
  await expectAccessible(page);
  await signInThrough(page, "max", "Globex");
  await isSignedIn(page, "Max Roth");
  expect(page.url()).toBe(`${gateway.url}/?tenant=globex#/approvals`);
});

test("an answer that the tab never asked for signs nobody in, and a link outlasts the wrong tenant's key", async () => {
  const page = await browser.open(`${gateway.url}/?code=planted&state=planted`);
  await sees(page.getByRole("alert"), "did not begin in this tab");
  await page.goto(`${gateway.url}/${link}`);
  await page.getByLabel("Key or token").fill((await addUser(gateway, { tenant: "acme" })).key);
  await press(page, "Sign in");
  await sees(page.getByRole("alert"), 'not granted the tenant "globex"');
  await expectAccessible(page);
  await press(page, "Sign in as somebody else");
  await page.getByLabel("Key or token").fill(max.key);
  await press(page, "Sign in");
  await sees(page, "confidential");
  expect(page.url()).toBe(`${gateway.url}/${link}`);
});

test("staff switch among hundreds of tenants by keyboard, and a draft and an account stay in their own", async () => {
  const shops = Array.from({ length: 300 }, (_, index) => ({ id: `shop${index}`, name: `"Café ${index}"` }));
  await gateway.db.queries
    .insertInto("tenants")
    .values(shops.map((shop) => ({ ...shop, vars: "{}", limits: "{}" })))
    .execute();
  const page = await browser.open(mounted);
  await signInThrough(page, "sam");
  await isSignedIn(page, "Sam Ōno");
  await page.getByLabel("Message").fill("For Acme");
  await page.getByRole("button", { name: "Tenant acme" }).press("Enter");
  await sees(page, "50 of 302");
  await expectAccessible(page);
  await page.keyboard.type("CAFE 27");
  await page.keyboard.press("Enter");
  await isSignedIn(page, "Café 27");
  expect([page.url(), await page.getByLabel("Message").inputValue()]).toEqual([`${mounted}?tenant=shop27#/chat`, ""]);
  await page.goBack();
  await isSignedIn(page, "acme");
  expect(await page.getByLabel("Message").inputValue()).toBe("For Acme");

  await page.goto(`${mounted}?tenant=globex#/accounts`);
  const misleading = `${mounted}return/${new URL(staffUrl).host}?code=of-the-issuer&state=any`;
  await page.route(/response_type=code/, (route) => route.fulfill({ status: 303, headers: { location: misleading } }), {
    times: 1,
  });
  await press(page, "Connect github");
  await sees(page.getByRole("alert"), "sent you to sign in elsewhere");
  await press(page, "Connect github");
  await sees(page, "Disconnect");
  expect(page.url()).toBe(`${mounted}?tenant=globex#/accounts`);
  await isSignedIn(page, "globex");
});

test("a mounted console takes the host's sign-in with no key, but not straight after signing out", async () => {
  const cookies = [{ name: "host", value: "hal", url: mounted }];
  const page = await browser.open(`${mounted}#/grants`, { storageState: { cookies, origins: [] } });
  await isSignedIn(page, "hal");
  expect(page.url()).toBe(`${mounted}#/grants`);
  await press(page, "Sign out");
  await page.reload();
  await press(page, "Continue as hal");
  await isSignedIn(page, "hal");
});
