import { expect, test } from "vitest";
import { checkConfig } from "./check.ts";
import { email, slack } from "./notify-types.ts";
import { optionalPackage } from "./optional-package.ts";

const [toSlack, toMail] = [
  { token: "xoxb-secret", to: "C1" },
  { smtp: "smtps://me:secret@mail.example", from: "a@b.example", to: ["c@d.example"] },
];
const check = (notify, publicUrl = "https://agents.example") => checkConfig({ agents: {}, notify, publicUrl });

test("a channel keeps its name when another kind is added before it", () => {
  const names = check([() => {}, slack(toSlack), email(toMail), slack(toSlack)]).notify.map(({ name }) => name);
  expect(names).toEqual(["function", "slack", "email", "slack-2"]);
});

test.each([
  [[toSlack], "notify[0] is an object. Give slack({ … }), email({ … }) or a function"],
  [slack(toSlack), "notify is an object. Give a list"],
  [[slack({ ...toSlack, token: undefined })], "notify[0].token is missing"],
  [[slack({ ...toSlack, channel: "C1" })], "notify[0].channel is not a known key"],
  [[slack({ ...toSlack, signingSecret: "secret" })], "needs both signingSecret and approver"],
  [[slack({ ...toSlack, to: " " })], "notify[0].to is blank"],
  [[email({ ...toMail, smtp: "me:secret@mail.example" })], "notify[0].smtp is not usable"],
  [[email({ ...toMail, from: "Agents" })], "notify[0].from is not an address"],
  [[email({ ...toMail, digest: { every: "2d" } })], 'notify[0].digest.every cannot be "2d"'],
  [Array(21).fill(() => {}), "Give at most 20"],
])("a mistake in notify is named, and shows no secret: %#", (notify, says) => {
  expect(() => check(notify)).toThrow(says);
  expect(() => check(notify)).not.toThrow("secret");
});

test("Slack and e-mail need the console's address, and a function does not", () => {
  expect(() => checkConfig({ agents: {}, notify: [email(toMail)] })).toThrow("publicUrl is missing");
  expect(() => check([], "https://agents.example/#/")).toThrow("Give the address alone");
  expect(checkConfig({ agents: {}, notify: [() => {}] }).publicUrl).toBeUndefined();
});

test("a package that is not installed is named with its install command", async () => {
  const name = "no-such-package";
  await expect(optionalPackage("email()", name, () => import(name))).rejects.toThrow("npm install no-such-package");
});
