// What users of a build can depend on, as lists of names. `root` is a built checkout, of this commit or of a release.
import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

const load = (root: string, file: string) => import(pathToFileURL(join(root, file)).href);
const sorted = (names: string[]) => [...new Set(names)].sort();

/** Each entry point's values, and the types that its declarations export. */
export async function exportsOf(root: string): Promise<string[]> {
  const names = [];
  const entries: Record<string, string> = JSON.parse(readFileSync(join(root, "package.json"), "utf8")).exports;
  for (const [entry, file] of Object.entries(entries)) {
    const declared = readFileSync(join(root, file.replace(/js$/, "d.ts")), "utf8");
    const listed = [...declared.matchAll(/^export (?:type )?\{(.*?)\}/gms)].flatMap(
      ([, list]) => list.match(/\w+(?=\s*(,|$))/g) ?? [],
    );
    const types = [...listed, ...(declared.match(/(?<=^export (?:interface|type) )\w+/gm) ?? [])];
    const values = Object.keys(await load(root, file));
    for (const name of [...values, ...types])
      names.push(`${join("tenantry", entry)} ${values.includes(name) ? "" : "type "}${name}`);
  }
  return sorted(names);
}

/** The path of each key, with * for a name of the user's, and the words that a key may be set to. */
export async function configKeysOf(root: string): Promise<string[]> {
  const below = ({ def }, path: string): string[] => {
    if (def.shape)
      return Object.entries(def.shape).flatMap(([key, schema]) => [
        `${path}.${key}`,
        ...below(schema, `${path}.${key}`),
      ]);
    if (def.valueType) return below(def.valueType, `${path}.*`);
    if (def.entries) return Object.keys(def.entries).map((word) => `${path} = ${word}`);
    return (def.options ?? [def.innerType ?? def.in ?? def.element ?? []].flat()).flatMap((inner) =>
      below(inner, path),
    );
  };
  // The schema of a part that may be a function does not show what else it takes.
  const { configSchema, COMPUTABLE = {} } = await load(root, "dist/config/schema.js");
  // Nor does that of a part that may be a list.
  const { approval = { def: {} } } = await load(root, "dist/config/policy.js").catch(() => ({}));
  const { issuer = { def: {} } } = await load(root, "dist/config/auth.js").catch(() => ({}));
  const paths = [
    ...below(issuer, ".auth"),
    ...below(configSchema, ""),
    ...below(approval, ".agents.*.tools.*.approval"),
    ...below({ def: { shape: COMPUTABLE } }, ".agents.*"),
  ];
  return sorted(paths.map((path) => path.slice(1)));
}

/** Those that the server asks its environment for, and those that the command line reads by name. */
export async function variablesOf(root: string): Promise<string[]> {
  const asked = [];
  const { readEnvironment } = await load(root, "dist/config/environment.js");
  readEnvironment(new Proxy({}, { get: (_, name) => void asked.push(name) }));
  const commands = readdirSync(join(root, "dist/cli"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".js"))
    .map((file) => readFileSync(join(root, "dist/cli", file), "utf8"));
  return sorted([...asked, ...(commands.join().match(/(?<=process\.env\.)TENANTRY_\w+/g) ?? [])]);
}

/** The help of every command, by the words that run it. */
export async function helpOf(root: string, path: string[] = []): Promise<Record<string, string>> {
  const command = ["--no-opt", join(root, "dist/cli/main.js"), ...path, "--help"];
  const { stdout } = await promisify(execFile)(process.execPath, command, { env: {} });
  const help = { [["tenantry", ...path].join(" ")]: stdout };
  for (const name of sectionOf(stdout, "Commands").match(/(?<=^ {2})(?!help)\w[\w-]*/gm) ?? [])
    Object.assign(help, await helpOf(root, [...path, name]));
  return help;
}

/** Each command, and each of its flags. */
export function commandsIn(help: Record<string, string>): string[] {
  const flagsIn = (text: string) => sectionOf(text, "Options").match(/(?<=^ {2}(-\w, )?)--?\w[\w-]*/gm) ?? [];
  return sorted(
    Object.entries(help).flatMap(([command, text]) => [
      command,
      ...flagsIn(text).flatMap((flag) => (["-h", "--help"].includes(flag) ? [] : `${command} ${flag}`)),
    ]),
  );
}

const sectionOf = (help: string, title: string) => new RegExp(`${title}:\n(.*?)(\n\n|$)`, "s").exec(help)?.[1] ?? "";

/** The routes of a running server, without the names of their parameters. */
export async function routesOf(url: string): Promise<string[]> {
  const { paths } = await (await fetch(`${url}/openapi.json`)).json();
  const documented = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((verb) => `${verb.toUpperCase()} ${path.replace(/\{\w+\}/g, "{}")}`),
  );
  return sorted([...documented, ...((await fetch(url)).ok ? ["GET /"] : [])]);
}
