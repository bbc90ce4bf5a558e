import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { gatewayAlone } from "./support/gateway.ts";
import { addUser } from "./support/index.ts";

const normal = (route: string) => route.replace(/\$?{[^}]*}/g, "{id}").replace(/\?.*/, "");

function clientRoutes() {
  const folder = fileURLToPath(new URL("../node_modules/@anthropic-ai/sdk/resources/", import.meta.url));
  const sources = readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(".mjs"))
    .map((name) => readFileSync(folder + name, "utf8"));
  const calls = sources.join("\n").matchAll(/\.(get|getAPIList|post|put|patch|delete)\((?:path ?)?[`'](\/v\d[^`']*)/g);
  return [
    ...new Set([...calls].map(([, verb, path]) => normal(`${verb.replace("APIList", "").toUpperCase()} ${path}`))),
  ];
}

/** The routes in one section's table, whose rows are a path and its methods. */
function documented(heading: string) {
  const section = readFileSync(new URL("../docs/compatibility.md", import.meta.url), "utf8")
    .split(`## ${heading}\n`)[1]
    .split("\n## ")[0];
  return [...section.matchAll(/^\| (`.*`) +\| ([A-Z, ]+|any) +\|/gm)].flatMap(([, paths, verbs]) =>
    [...paths.matchAll(/`(.*?)`/g)].flatMap(([, path]) =>
      verbs
        .trim()
        .split(", ")
        .map((verb) => `${verb} ${path}`),
    ),
  );
}

test("docs/compatibility.md accounts for every route of the official client, and tells the truth about each", async () => {
  const gateway = await gatewayAlone("embedded");
  const { key } = await addUser(gateway, { roles: ["admin"] });
  const { paths } = (await gateway.request(undefined, "GET /openapi.json")).body;
  const ours = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((verb) => normal(`${verb.toUpperCase()} ${path}`)),
  );
  const theirs = clientRoutes();
  expect(theirs.length).toBeGreaterThan(200);
  expect(documented("Served").toSorted()).toEqual(theirs.filter((route) => ours.includes(route)).toSorted());

  const covers = (entry, route) =>
    entry === route || (entry.startsWith("any ") && `${route.split(" ")[1]}/`.startsWith(`${entry.slice(4)}/`));
  const [refused, entries] = [theirs.filter((route) => !ours.includes(route)), documented("Refused")];
  expect(refused.filter((route) => !entries.some((entry) => covers(entry, route)))).toEqual([]);
  expect(entries.filter((entry) => !refused.some((route) => covers(entry, route)))).toEqual([]);
  for (const route of refused) {
    const { status, text } = await gateway.request(key, route.replaceAll("{id}", "x"));
    expect([route, status, /is not supported/.test(text)]).toEqual([route, 404, true]);
  }
});
