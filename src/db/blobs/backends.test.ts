import { expect, test } from "vitest";
import { loopbackServer } from "../../../test/support/loopback.ts";
import { s3Backend } from "./backends.ts";

test("a request to S3 whose connection is cut is sent again, three times at most", async () => {
  let cuts = 3;
  const { url } = await loopbackServer((_, response) => {
    if (cuts-- <= 0) return response.end("whole");
    if (cuts % 2 === 0) return response.destroy();
    response.writeHead(200, { "content-length": 5 }).write("wh", () => response.destroy());
  });
  const store = s3Backend({ url, region: "us-east-1", accessKeyId: "made-up", secretAccessKey: "made-up" });
  expect(String(await store.get("key"))).toBe("whole");
  cuts = 4;
  await expect(store.get("key")).rejects.toThrow("The S3 store cannot be reached");
});
