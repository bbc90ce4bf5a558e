// Loads a config again and again, with the same loader as `serve`, so that the two cannot disagree about a file.
import { createRequire, register } from "node:module";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createJiti } from "jiti";
import type { Config } from "../../config/define.ts";
import { loadConfig } from "../../config/load.ts";
import { missingImport } from "../../config/load-fault.ts";
import { isUsersFile, OWN_CODE } from "../../config/source-places.ts";
import type { Watched } from "./watched.ts";

/**
 * Node never forgets an ES module, so each load gives the user's files new URLs. These hooks run in a thread of Node's.
 * A file is the user's if jiti or another of the user's files imports it, and it is not a package's or Tenantry's own.
 */
const HOOKS = `
let load, port, own;
export const initialize = (data) => void ({ load, port, own } = data);
export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  const [{ url }, { parentURL = "" }] = [found, context];
  const fromUser = /[?&]tenantry-load=|\\/node_modules\\/jiti\\//.test(parentURL) && !/^tenantry(\\/|$)/.test(specifier);
  if (!fromUser || !url.startsWith("file:") || url.includes("/node_modules/") || url.startsWith(own)) return found;
  port.postMessage(url);
  const fresh = new URL(url);
  fresh.searchParams.set("tenantry-load", Atomics.load(load, 0));
  return { ...found, url: fresh.href };
}`;

/** Each call of the result runs the config and all that it imports of the user's anew, and has `watched` watch those files. */
export function freshLoader(file: string, watched: Watched): () => Promise<Config> {
  const files = new Set<string>();
  const found = (path: string): void => {
    if (!isUsersFile(path)) return;
    files.add(path);
    watched.file(path);
  };

  const load = new Int32Array(new SharedArrayBuffer(4));
  const { port1, port2: port } = new MessageChannel();
  const data = { load, port, own: OWN_CODE.href };
  register(`data:text/javascript,${encodeURIComponent(HOOKS)}`, { data, transferList: [port] });
  port1.on("message", (url: string) => found(fileURLToPath(url))).unref();

  // The cache of CommonJS does not list a file that failed to load, and that is the one that will be edited next.
  const { cache, extensions } = createRequire(import.meta.url);
  for (const extension of [".js", ".json"] as const) {
    const run = extensions[extension];
    extensions[extension] = (module, path) => {
      found(path);
      return run(module, path);
    };
  }

  watched.file(resolve(file));
  return async () => {
    Atomics.add(load, 0, 1);
    for (const path of files) delete cache[path];
    return loadConfig(file, found).catch((error: Error) => {
      const missing = missingImport(error.cause);
      if (missing) watchImport(watched, missing);
      throw error;
    });
  };
}

/** Nobody knows yet which file or package it will be. */
function watchImport(watched: Watched, { specifier, importer }: { specifier: string; importer: string }): void {
  const { esmResolve } = createJiti(pathToFileURL(importer).href, { fsCache: false });
  watched.value(`${specifier}, which ${importer} imports`, () => esmResolve(specifier, { try: true }) ?? "");
}
