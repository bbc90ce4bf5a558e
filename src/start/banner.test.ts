import { expect, test } from "vitest";
import { openProviders } from "../egress/providers/providers.ts";
import { bannerOf, describePostgres } from "./banner.ts";

test.each([
  ["postgres://app:hunter2@db.example:6432/shop?sslmode=require", "PostgreSQL at db.example:6432, database shop"],
  ["postgresql://db.example/shop?user=app&password=hunter2", "PostgreSQL at db.example:5432, database shop"],
  ["postgres://app:hunter2@/shop?host=/run/postgresql", "PostgreSQL at /run/postgresql:5432, database shop"],
  ["postgres://app:hunter2@%2Frun%2Fpostgresql/shop", "PostgreSQL at /run/postgresql:5432, database shop"],
  ["postgres://app:hun@ter2@[::1]", "PostgreSQL at [::1]:5432"],
  ["postgres://app:12/hunter2@db.example/shop", "PostgreSQL, at TENANTRY_DATABASE_URL"],
  ["postgres://app:a@b/hunter2@db.example/shop", "PostgreSQL, at TENANTRY_DATABASE_URL"],
  ["postgres://app:hun#ter2@db.example/shop", "PostgreSQL, at TENANTRY_DATABASE_URL"],
])("%s is named without its password", (url, line) => expect(describePostgres(url)).toBe(line));

test("the banner names each provider that can be used, and a gateway's only the database", () => {
  const providers = { eu: { type: "anthropic", url: "https://eu.example", key: "eu-key" } };
  const env = { modelUrl: "https://models.example", modelKey: "key" };
  const banner = (provider?: string) => {
    const runs = { providers: openProviders({ config: { providers, provider }, env }), sandbox: { summary: "none" } };
    return bannerOf({ runs }, undefined, "/data");
  };
  const rest = ["Database: embedded, in /data/database", "Sandbox: none"];
  expect(banner()).toEqual(["Model: https://models.example", "Model: https://eu.example (the provider eu)", ...rest]);
  expect(banner("eu")).toEqual(["Model: https://eu.example (the provider eu, the default)", ...rest]);
  expect(bannerOf({}, "postgres://db/shop", "/data")).toEqual(["Database: PostgreSQL at db:5432, database shop"]);
});
