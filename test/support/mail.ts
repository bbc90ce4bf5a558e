import { once } from "node:events";
import { simpleParser } from "mailparser";
import { SMTPServer } from "smtp-server";
import { defer } from "./cleanup.ts";

/** A real mail server that wants a password, and knows no "nobody@". `before(mail)` can hold a mail up, or throw to refuse it. */
export async function startMail() {
  const [mails, hooks] = [[], {}];
  const server = new SMTPServer({
    disabledCommands: ["STARTTLS"],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onAuth: ({ username: user, password }, _, done) =>
      password === "p@ss word" ? done(null, { user }) : done(new Error("Wrong password")),
    onRcptTo: ({ address }, _, done) => done(address.startsWith("nobody@") ? new Error("No such user") : null),
    async onData(stream, { envelope }, done) {
      const to = envelope.rcptTo.map(({ address }) => address);
      const { subject, text, html, headers, messageId } = await simpleParser(stream);
      const mail = { to, subject, text, html, headers, messageId, links: text.match(/\w+:\/\/\S+/g) };
      await Promise.resolve(hooks.before?.(mail)).then(() => done(null, `Queued as ${mails.push(mail)}`), done);
    },
  });
  // A sender that is killed resets its connection.
  server.on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => new Promise((closed) => server.close(closed)));
  const to = (address: string) => mails.filter((mail) => mail.to.includes(address));
  return { url: `smtp://agents:p%40ss%20word@127.0.0.1:${server.server.address().port}`, mails, hooks, to };
}
