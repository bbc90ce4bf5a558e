import { beforeAll, expect, test, vi } from "vitest";
import { clientOptions } from "../../src/db/connecting/client-options.ts";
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

test.each([
  "sslmode=verify-ca&sslrootcert=CA&uselibpqcompat=true",
  "sslmode=no-verify",
  "sslmode=require&uselibpqcompat=true",
])("%s does not check the host's name", async (query) => {
  expect(await findRoute(urlOf("localhost", query), undefined)).toMatchObject({ pooling: "none" });
});

test.each([
  ["127.0.0.1", "sslmode=require", "add sslrootcert=/path/to/ca.pem to the query of TENANTRY_DATABASE_URL"],
  ["127.0.0.1", "sslrootcert=system", "add sslrootcert="],
  ["127.0.0.1", "sslmode=verify-ca", "add sslrootcert="],
  ["127.0.0.1", "sslmode=verify-full&sslrootcert=system", "add sslrootcert="],
  ["127.0.0.1", "sslmode=require&sslrootcert=system&uselibpqcompat=true", "add sslrootcert="],
  ["127.0.0.1", "sslmode=require&sslrootcert=OTHER", "must hold that authority's certificate"],
  ["127.0.0.1", "sslmode=verify-ca&sslrootcert=OTHER", "must hold that authority's certificate"],
  ["127.0.0.1", "sslmode=require&sslrootcert=CA.gone", /ca\.crt\.gone.*Check the files that sslrootcert/],
  ["localhost", "sslmode=require&sslrootcert=CA", "Use a host in TENANTRY_DATABASE_URL that the certificate names"],
  ["localhost", "sslmode=verify-ca&sslrootcert=CA", "sslmode=verify-ca, sslrootcert and uselibpqcompat=true"],
  ["127.0.0.1", "", "add sslmode=require"],
  ["127.0.0.1", "port=99999", "its port is not a number from 1 to 65535. Check TENANTRY_DATABASE_URL"],
])("%s?%s is refused, with its remedy", async (host, query, remedy) => {
  await expect(findRoute(urlOf(host, query), undefined)).rejects.toThrow(remedy);
});

test("only the query of a URL is edited", () => {
  const login = "postgres://app:a&sslmode=require&b@db/shop";
  expect(clientOptions(`${login}?sslmode=require`).connectionString).toBe(`${login}?sslmode=verify-full`);
});

test("TLS that is asked for is not given up when the server has none", async () => {
  await expect(findRoute(`${await freshDatabase()}?sslmode=require`, undefined)).rejects.toThrow(
    "Turn TLS on at the server",
  );
});
