import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { root } from "./support/docs.ts";

const BASE = ["db", "config", "net", "telemetry"];
const DOMAIN = ["sessions", "agents", "gate", "audit", "tools", "workspace", "tenants", "users", "notify"];
const WIRING = [
  "cli",
  "testing",
  "serve.ts",
  "handler.ts",
  "start",
  "start-server.ts",
  "open-storage.ts",
  "index.ts",
  "session-store.ts",
];
/** What each folder of src may import, beside itself and BASE. */
const MAY_IMPORT = {
  clients: [],
  gateway: ["clients", ...DOMAIN],
  worker: ["harness", "sandbox", "egress", ...DOMAIN],
  harness: ["sandbox", "egress", ...DOMAIN],
  sandbox: DOMAIN,
  egress: DOMAIN,
  ...Object.fromEntries(DOMAIN.map((name) => [name, DOMAIN])),
  ...Object.fromEntries(BASE.map((name) => [name, []])),
};

/** Every import in a folder's source, of types too. `to` is a path from the root, or a package. */
function importsIn(folder: string) {
  return readdirSync(join(root, folder), { recursive: true, encoding: "utf8" })
    .filter((file) => /(?<!\.test)\.tsx?$/.test(file))
    .map((file) => join(folder, file))
    .flatMap((from) =>
      [
        ...readFileSync(join(root, from), "utf8").matchAll(
          /(?:^(?:import|export|\}) (?:.* )?from |^import |\bimport\()"([^"]+)"/gm,
        ),
      ].map(([statement, to]) => ({
        from,
        types: statement.startsWith("import type "),
        to: to.startsWith(".") ? join(dirname(from), to) : to,
      })),
    );
}

const partOf = (path: string) => path.split("/")[1];
const all = importsIn("src");
const crossing = all.filter(({ from, to }) => to.startsWith("src/") && partOf(from) !== partOf(to));
const usersOf = (name: RegExp) =>
  [...new Set(all.filter(({ to }) => name.test(to)).map(({ from }) => partOf(from)))].sort();

test("each folder imports only the folders below it", () => {
  expect(readdirSync(join(root, "src")).sort()).toEqual([...WIRING, ...Object.keys(MAY_IMPORT)].sort());
  const allowed = ({ from, to }) =>
    WIRING.includes(partOf(from)) || [...BASE, ...MAY_IMPORT[partOf(from)]].includes(partOf(to));
  expect(crossing.length).toBeGreaterThan(100);
  expect(crossing.filter((edge) => !allowed(edge))).toEqual([]);
});

test("the lower folders have no cycle", () => {
  const edges = crossing.map(({ from, to }) => [partOf(from), partOf(to)]);
  let left = Object.keys(MAY_IMPORT);
  for (const _ of Object.keys(MAY_IMPORT))
    left = left.filter((name) => edges.some(([from, to]) => from === name && left.includes(to)));
  expect(left).toEqual([]);
});

test("only the harness knows the Agent SDK, and only the gateway knows the HTTP framework", () => {
  expect(usersOf(/^@anthropic-ai\/claude-agent-sdk/)).toEqual(["harness", "session-store.ts"]);
  expect(usersOf(/^@?hono/)).toEqual(["gateway"]);
});

test("the console takes nothing of the server, only what it shares with the command line", () => {
  const taken = importsIn("console/src").filter(({ to }) => to.startsWith("src/"));
  expect([...new Set(taken.map(({ to }) => partOf(to)))]).toEqual(["clients"]);
  expect(importsIn("src/clients")).toEqual([]);
});

test("the package depends on exactly what its source imports", () => {
  // Of the front ends' packages it takes only types, which no export shows.
  const packages = all
    .filter(({ to, types }) => !/^(src\/|node:)/.test(to) && !(types && /^(ai|@ag-ui\/core)$/.test(to)))
    .map(({ to }) => /^(@[^/]+\/)?[^/]+/.exec(to)[0]);
  const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const peersOfX509 = ["@peculiar/asn1-schema", "asn1js"];
  expect([...new Set([...packages, ...peersOfX509])].sort()).toEqual(
    Object.keys({ ...dependencies, ...peerDependencies }).sort(),
  );
});
