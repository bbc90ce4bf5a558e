import { lstat, readlink } from "node:fs/promises";
import { posix } from "node:path";

const MAX_LINKS = 40;

/** A folder that an agent's file tools may reach. */
export interface Root {
  /** As the agent sees it. */
  path: string;
  /** On the host. Without it, no link is followed. */
  real?: string;
  writable: boolean;
}

const PATH_FIELDS: Record<string, string> = {
  read: "file_path",
  write: "file_path",
  edit: "file_path",
  glob: "path",
  grep: "path",
};
const PATTERN_FIELDS: Record<string, string> = { glob: "pattern", grep: "glob" };

/** Why a built-in may not touch the paths in its input, if it may not. The first root is the workspace. */
export async function guardPaths(
  tool: string,
  input: Record<string, unknown>,
  roots: readonly Root[],
): Promise<string | undefined> {
  if (!Object.hasOwn(PATH_FIELDS, tool)) return undefined;
  const outside = `Not run: file tools reach only ordinary files and folders in ${roots.map(({ path }) => path).join(", ")}.`;
  const target = await targetOf(tool, input, roots);
  if (!target) return outside;
  if ((tool === "write" || tool === "edit") && !target.root.writable)
    return `Not run: ${target.root.path} is read-only.`;

  const pattern = String(input[PATTERN_FIELDS[tool] ?? ""] ?? "");
  if (/(^|[/{,])\.\.($|[/},])/.test(pattern.trim())) return outside;
  // The CLI starts an absolute pattern's search from the folder that precedes its first wildcard.
  const searchesFrom = tool === "glob" && /^\s*[/~]/.test(pattern) ? pattern.replace(/[^/]*[*?[{].*$/s, "") : undefined;
  return searchesFrom === undefined || (await resolve(searchesFrom, roots)) ? undefined : outside;
}

/** Where a file tool's path leads once links are followed, or undefined if that is not within the roots. */
export function targetOf(
  tool: string,
  input: Record<string, unknown>,
  roots: readonly Root[],
): Promise<Target | undefined> {
  const path = input[PATH_FIELDS[tool] ?? ""] ?? ".";
  return typeof path === "string" ? resolve(path, roots) : Promise.resolve(undefined);
}

interface Target {
  path: string;
  root: Root;
}

async function resolve(path: string, roots: readonly Root[]): Promise<Target | undefined> {
  // The CLI trims a path and expands "~", so such a path would not be the one checked here.
  if (path !== path.trim() || path.startsWith("~") || path.includes("\0")) return undefined;
  const start = path.startsWith("/") ? path : `${roots[0]?.path}/${path}`;
  // The CLI cancels "x/.." in the text, where the system would follow x first, and it may normalize accents.
  const readings = new Set([start, posix.normalize(start), posix.normalize(start).normalize("NFC")]);
  const targets = await Promise.all([...readings].map((reading) => follow(reading, roots)));
  return targets.includes(undefined) ? undefined : targets.at(-1);
}

/** Walks a path as the agent's process would, without ever looking at the host outside the roots. */
async function follow(path: string, roots: readonly Root[]): Promise<Target | undefined> {
  const rootOf = (inner: string): Root | undefined => roots.find((root) => `${inner}/`.startsWith(`${root.path}/`));
  const names = path.split("/");
  let current = "/";
  for (let links = 0; names.length > 0; ) {
    const next = posix.join(current, names.shift() as string);
    const root = rootOf(next);
    if (!root && !roots.some((below) => below.path.startsWith(next === "/" ? next : `${next}/`))) return undefined;
    const real = root?.real && root.real + next.slice(root.path.length);
    const found =
      real &&
      (await lstat(real).catch((error: NodeJS.ErrnoException) => error.code === "ENOENT" || error.code === "ENOTDIR"));
    if (found === false) return undefined;
    if (real && typeof found === "object" && found.isSymbolicLink()) {
      if (++links > MAX_LINKS) return undefined;
      const target = await readlink(real);
      if (target.startsWith("/")) current = "/";
      names.unshift(...target.split("/"));
    } else if (typeof found === "object" && !found.isFile() && !found.isDirectory()) return undefined;
    else current = next;
  }
  const root = rootOf(current);
  return root && { path: current, root };
}
