import { expect, test } from "vitest";
import { CallCredentials, missingIn } from "./call-credentials.ts";

test("one call has a refused token renewed only once", async () => {
  let renewals = 0;
  const { bearer } = new CallCredentials(async (_, refused) => `token ${refused ? ++renewals : renewals}`);
  const url = "https://a.example";
  expect([await bearer(url), await bearer(url, "token 0"), await bearer(url, "token 1")]).toEqual([
    "token 0",
    "token 1",
    "token 1",
  ]);
});

test("a missing credential is known by its error, also as a cause", async () => {
  const { credential } = new CallCredentials(async () => undefined);
  const cause = await credential(new URL("https://a.example/v1")).catch((error) => error);
  expect(missingIn(new Error("Wrapped.", { cause }))).toBe("https://a.example/v1");
  expect(missingIn(await credential("a.example").catch((error) => error))).toBeUndefined();
  const loop = new Error("Loop.");
  expect(missingIn(Object.assign(loop, { cause: loop }))).toBeUndefined();
});
