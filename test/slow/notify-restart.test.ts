import { expect, test } from "vitest";
import { addUser, decide, obey, openRunner, openShop, until } from "../support/index.ts";
import { startMail } from "../support/mail.ts";
import { startSlack } from "../support/slack.ts";

test("notices that are on their way or wait for a retry outlive a kill, and each reaches only its own tenant", async () => {
  const [chat, mail] = [await startSlack(), await startMail()];
  const env = { SLACK_URL: chat.url, SMTP_URL: mail.url };
  const { server, client } = await openShop({ database: "embedded", fixture: "notify", script: obey, env });
  const { client: other } = await addUser(server, { tenant: "globex", user: "bo" });
  const { client: max } = await addUser(server, { tenant: "acme", user: "max", roles: ["manager"] });
  const cutOff = [];
  mail.hooks.before = (letter) => new Promise(() => cutOff.push(letter));
  chat.limited.add("Cglobex");

  await (await openRunner(client, "support")).turn(["refund", { order: "of-acme" }]);
  await (await openRunner(other, "support")).turn(["refund", { order: "of-globex" }]);
  await until(() => cutOff.length === 2 && chat.messages.length === 1 && chat.limited.size === 0);
  await server.kill("SIGKILL");
  mail.hooks.before = undefined;
  await server.restart();

  await until(() => mail.mails.length === 2 && chat.messages.length >= 2);
  const heard = (place, text) => `${place} ${[...new Set(text.match(/of-\w+/g))]}`;
  expect(mail.mails.map(({ to, text }) => heard(to, text)).sort()).toEqual([
    "mia@acme.example of-acme",
    "mia@globex.example of-globex",
  ]);
  const ids = (letters) => letters.map(({ messageId }) => messageId).sort();
  expect(ids(mail.mails)).toEqual(ids(cutOff));
  await decide(max, (await max.get("/v1/approvals")).data[0].id);
  await until(() => chat.messages.some(({ says }) => says.includes("Allowed by max.")));
  // A kill just after Slack took a message has it posted again.
  await until(() => chat.messages.some(({ channel }) => channel === "Cglobex"));
  expect(new Set(chat.messages.map(({ channel, says }) => heard(channel, says)))).toEqual(
    new Set(["Cacme of-acme", "Cglobex of-globex"]),
  );
});
