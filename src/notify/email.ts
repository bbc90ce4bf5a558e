import type { CheckedEmail } from "../config/notify.ts";
import { optionalPackage } from "../config/optional-package.ts";
import { PATIENCE_MS } from "../db/delivery-queue.ts";
import type { Messenger } from "./messenger.ts";

/** Keeps "out of office" replies away. */
const HEADERS = { "auto-submitted": "auto-generated", "x-auto-response-suppress": "All" };

/** A server may scan a mail before it says that it has it. To give up on it then is to send the mail twice. */
const REPLY_MS = 40_000;

/** Left to itself, nodemailer would send the password and the notice in the clear to a server that offers no STARTTLS. */
export function securedUrl(smtp: string): URL {
  const url = new URL(smtp);
  if (!url.searchParams.has("requireTLS") && !/^(localhost|127\.[\d.]+|\[::1\])$/i.test(url.hostname))
    url.searchParams.set("requireTLS", "true");
  return url;
}

/** Mail is plain text, and each recipient gets their own. */
export async function openEmail({ smtp, from }: CheckedEmail): Promise<Messenger> {
  const { createTransport } = await optionalPackage("email() in notify", "nodemailer", () => import("nodemailer"));
  const url = securedUrl(smtp);
  const limits = { connectionTimeout: PATIENCE_MS, greetingTimeout: PATIENCE_MS, socketTimeout: REPLY_MS };
  const transport = createTransport({ url: url.href, ...limits }, { from, headers: HEADERS });
  // Most mailboxes keep one copy of each id, which hides a repeat after a crash.
  const idOf = (key: string): string => `<${key}@${/@([\w.-]+)/.exec(from)?.[1] ?? "tenantry"}>`;

  return {
    async send(to, { title, lines, input, state, url: link }, key) {
      const text = [lines.join("\n"), input.replace(/^/gm, "    "), state, `Review it and decide:\n${link}\n`];
      await transport.sendMail({ to, subject: title, text: text.join("\n\n"), messageId: idOf(key) });
      return undefined;
    },
    async sendDigest(to, { title, items, more, url: link }, key) {
      const rest = `${more > 0 ? `And ${more} more. ` : ""}All are in your inbox:\n${link}\n`;
      const text = [...items.map((item) => `${item.text}\n${item.url}`), rest].join("\n\n");
      await transport.sendMail({ to, subject: title, text, messageId: idOf(key) });
    },
    check: () => transport.verify().then(() => `${url.hostname} takes mail`),
  };
}
