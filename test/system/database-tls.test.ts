import { beforeAll, expect, test, vi } from "vitest";
import { findRoute } from "../../src/db/connecting/route.ts";
import { openDatabase } from "../../src/db/open-database.ts";
import { defer, freshDatabase, tempDir } from "../support/index.ts";
import { startTlsPostgres } from "../support/tls-postgres.ts";

let server;
beforeAll(async () => {
  server = await startTlsPostgres();
});

const urlOf = (host, query) =>
  `${server.url.replace("127.0.0.1", host)}?${query.replace("CA", server.ca).replace("OTHER", server.otherCa)}`;

test("sslmode=require with a private authority's file starts every kind of connection, and the driver warns of nothing", async () => {
  const warned = vi.spyOn(process, "emitWarning");
  defer(() => warned.mockRestore());
  const url = urlOf("127.0.0.1", "sslmode=require&sslrootcert=CA");
  const db = await openDatabase({ url, dataFolder: tempDir(), report: () => {} });
  defer(db.close);
  expect(await db.boss.getQueue("none")).toBe(null);
  expect(warned).not.toHaveBeenCalled();
});

test.each(["sslmode=verify-ca&sslrootcert=CA", "sslmode=no-verify", "sslmode=require&uselibpqcompat=true"])(
  "%s does not check the host's name",
  async (query) => {
    expect(await findRoute(urlOf("localhost", query), undefined)).toMatchObject({ pooling: "none" });
  },
);

test.each([
  ["127.0.0.1", "sslmode=require", "add sslrootcert=/path/to/ca.pem to the query of TENANTRY_DATABASE_URL"],
  ["127.0.0.1", "sslrootcert=system", "add sslrootcert="],
  ["127.0.0.1", "sslmode=verify-ca", "add sslrootcert="],
  ["127.0.0.1", "sslmode=verify-full&sslrootcert=system", "add sslrootcert="],
  ["127.0.0.1", "sslmode=require&sslrootcert=OTHER", "must hold that authority's certificate"],
  ["127.0.0.1", "sslmode=verify-ca&sslrootcert=OTHER", "must hold that authority's certificate"],
  ["127.0.0.1", "sslmode=require&sslrootcert=CA.gone", /ca\.crt\.gone.*Check the files that sslrootcert/],
  ["localhost", "sslmode=require&sslrootcert=CA", "Use a host in TENANTRY_DATABASE_URL that the certificate names"],
  ["127.0.0.1", "", "add sslmode=require"],
])("%s?%s is refused, with its remedy", async (host, query, remedy) => {
  await expect(findRoute(urlOf(host, query), undefined)).rejects.toThrow(remedy);
});

test("TLS that is asked for is not given up when the server has none", async () => {
  await expect(findRoute(`${await freshDatabase()}?sslmode=require`, undefined)).rejects.toThrow(
    "Turn TLS on at the server",
  );
});
