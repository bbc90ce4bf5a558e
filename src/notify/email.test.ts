import { expect, test } from "vitest";
import { startMail } from "../../test/support/mail.ts";
import { openEmail, securedUrl } from "./email.ts";

test.each([
  ["smtp://mail.example:587", "true"],
  ["SMTP://127.0.0.1.mail.example", "true"],
  ["smtp://mail.example?requireTLS=false", "false"],
  ["smtp://LocalHost:25", null],
  ["smtp://[::1]:25", null],
])("%s requires TLS: %s", (smtp, required) => {
  expect(securedUrl(smtp).searchParams.get("requireTLS")).toBe(required);
});

test("with that, a server that offers no encryption is refused", async () => {
  const { url } = await startMail();
  const check = async (smtp) => (await openEmail({ smtp, from: "a@b.example" })).check();
  expect(await check(url)).toBe("127.0.0.1 takes mail");
  await expect(check(`${url}?requireTLS=true`)).rejects.toThrow(/STARTTLS/);
});
