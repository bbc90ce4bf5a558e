import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loopbackServer } from "../../../test/support/loopback.ts";
import { tempDir } from "../../../test/support/temp-dir.ts";
import { s3Requests } from "./requests.ts";

const issue = (name) => ({ AccessKeyId: `ASIA${name}`, SecretAccessKey: "made-up", SessionToken: `token+${name}/=` });

/** Refuses tokens with the codes of S3's list of errors. A real store checks the signature, in test/slow/s3-tokens.test.ts. */
async function bucket() {
  const expired = new Set();
  const { url } = await loopbackServer(({ headers }, response) => {
    const [, name, signed] = /Credential=ASIA(\w+).*SignedHeaders=(\S+),/.exec(headers.authorization);
    const token = headers["x-amz-security-token"];
    const refuse = (status, code) => response.writeHead(status).end(`<Error><Code>${code}</Code></Error>`);
    if (!token) return refuse(403, "InvalidAccessKeyId");
    if (!signed.split(";").includes("x-amz-security-token")) return refuse(403, "AccessDenied");
    if (token !== issue(name).SessionToken) return refuse(400, "InvalidToken");
    return expired.has(name) ? refuse(400, "ExpiredToken") : response.end(name);
  });
  const credentialsFile = join(tempDir(), "s3.json");
  const open = (keys = { credentialsFile }) => {
    const send = s3Requests({ url, region: "us-east-1", ...keys });
    return async () => String(await send("GET", "key"));
  };
  return { expired, open, credentialsFile, write: (value) => writeFileSync(credentialsFile, JSON.stringify(value)) };
}

test("a session token is signed and sent, and one that is missing or has expired is named", async () => {
  const { open, expired } = await bucket();
  const keys = { accessKeyId: "ASIAone", secretAccessKey: "made-up" };
  await expect(open(keys)()).rejects.toThrow("give its TENANTRY_S3_SESSION_TOKEN too");
  const get = open({ ...keys, sessionToken: issue("one").SessionToken });
  expect(await get()).toBe("one");
  expired.add("one");
  await expect(get()).rejects.toThrow(/credentials have expired.*TENANTRY_S3_CREDENTIALS_FILE/);
});

test("credentials in a file are renewed by writing it, and outlast a file that is half written or gone", async () => {
  const { open, expired, write, credentialsFile } = await bucket();
  write(issue("one"));
  const get = open();
  expired.add("one");
  await expect(get()).rejects.toThrow("have expired. Write new ones to TENANTRY_S3_CREDENTIALS_FILE");
  write({ Credentials: issue("two") });
  expect(await get()).toBe("two");
  writeFileSync(credentialsFile, '{"AccessKeyId": "ASIAthr');
  expect(await get()).toBe("two");
  rmSync(credentialsFile);
  expect(await get()).toBe("two");
  expired.add("two");
  await expect(get()).rejects.toThrow(/have expired.*cannot be read \(ENOENT\)/);
});

test("any refusal after the file's Expiration is called an expiry", async () => {
  const { open, write } = await bucket();
  write({ ...issue("one"), SessionToken: "forgotten", Expiration: "2999-01-01T00:00:00+00:00" });
  await expect(open()()).rejects.toThrow("400 InvalidToken");
  write({ ...issue("one"), SessionToken: "forgotten", Expiration: "2020-01-01T00:00:00+00:00" });
  await expect(open()()).rejects.toThrow("have expired");
});

test.each(["utf8", "utf16le"])("a file in %s with a byte-order mark is read", async (encoding) => {
  const { open, credentialsFile } = await bucket();
  writeFileSync(credentialsFile, `\ufeff${JSON.stringify(issue("one"))}\r\n`, encoding);
  expect(await open()()).toBe("one");
});

test("a file that is missing or in another format is refused at once, and is not quoted", async () => {
  const { open, credentialsFile } = await bucket();
  expect(() => open()).toThrow("cannot be read (ENOENT)");
  writeFileSync(credentialsFile, "hunter2\n[default]\naws_secret_access_key = hunter2");
  expect(() => open()).toThrow("must hold JSON with AccessKeyId");
  expect(() => open()).not.toThrow("hunter2");
});
