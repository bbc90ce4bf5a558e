import { CompactEncrypt, EncryptJWT } from "jose";
import { expect, test } from "vitest";
import { openResponse, sealResponse } from "../gateway/idempotency.ts";
import { openAttempt, sealAttempt } from "../gateway/sign-on/passes.ts";
import { secretCipher } from "./cipher.ts";
import { deriveKey, markOf, secretsOf } from "./secret.ts";

const [OLD, NEW] = ["o".repeat(32), "n".repeat(32)];
const JWE = { alg: "dir", enc: "A256GCM" };
const attempt = { issuer: "i", redirectUri: "r", state: "退款", nonce: "n", verifier: "v" };

test("a value opens only unchanged, for its owner, with its secret", () => {
  const sealed = secretCipher(OLD).seal("acme", "token");
  expect(secretCipher(OLD).open("acme", sealed)).toBe("token");
  for (const [secret, owner, value] of [
    [NEW, "acme", sealed],
    [OLD, "other", sealed],
    [OLD, "acme", sealed.slice(0, -4)],
    [OLD, "acme", "...."],
    [OLD, "acme", ""],
  ])
    expect(() => secretCipher(secret).open(owner, value)).toThrow("cannot be decrypted");
});

test("a response and a sign-in that an earlier release wrote as JWE still open", async () => {
  const response = await new CompactEncrypt(Buffer.from('{"key":"tnk_1"}'))
    .setProtectedHeader(JWE)
    .encrypt(deriveKey("operator", "idempotent responses"));
  for (const sealed of [response, sealResponse({ key: "tnk_1" }, "operator")]) {
    expect(openResponse(sealed, "operator")).toEqual({ key: "tnk_1" });
    expect(() => openResponse(sealed, "another")).toThrow("no longer kept");
  }
  const signIn = (until: string) =>
    new EncryptJWT({ held: attempt })
      .setProtectedHeader(JWE)
      .setExpirationTime(until)
      .encrypt(deriveKey(OLD, "sign-in attempt"));
  const [fresh, expired] = [await signIn("1m"), await signIn("1m ago")];
  expect(openAttempt(OLD, fresh)).toEqual(attempt);
  expect(() => openAttempt(OLD, expired)).toThrow("Sign in again");
});

test("a retired secret signs nobody in, though a running process still opens the rows that it has in memory", () => {
  const during = { ...secretsOf(NEW), mark: markOf(NEW), accepted: [NEW, OLD], held: [NEW, OLD] };
  const after = { ...during, accepted: [NEW] };
  const old = sealAttempt(OLD, attempt);
  expect(openAttempt(during, old)).toEqual(attempt);
  expect(() => openAttempt(after, old)).toThrow("Sign in again");
  expect(openAttempt(after, sealAttempt(during, attempt))).toEqual(attempt);
  expect(secretCipher(after).open("acme", secretCipher(OLD).seal("acme", "token"))).toBe("token");
});
