// Gives the places in a stack as they are in the user's source. Node does not map code that jiti has transpiled.
import { SourceMap, type SourceMapping } from "node:module";
import { isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";
import type { TransformOptions } from "jiti";

/** Tenantry's own code: `dist/`, or `src/` under the tests. */
export const OWN_CODE = new URL("..", import.meta.url);
const INLINE_MAP = "\n//# sourceMappingURL=data:application/json;charset=utf-8;base64,";
/** What jiti puts before a file's first line. "a throw on the first line" in load.test.ts pins it. */
const WRAPPER = "(function (exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve) { ";
const FRAME = /^( +at (?:async )?(?:[^(\n]* \()?)((?:file:\/\/|\/|[A-Za-z]:[\\/]).*):(\d+):(\d+)(\)?)$/gm;

interface Transpiled {
  source: string;
  async: boolean | undefined;
  code: string;
  map: SourceMap;
}

/** The latest version of each file. */
const transpiled = new Map<string, Transpiled>();

export const isUsersFile = (path: string): boolean =>
  isAbsolute(path) && !/[\\/]node_modules[\\/]/.test(path) && !path.startsWith(fileURLToPath(OWN_CODE));

/** Transpiles a file, unless it is unchanged, and keeps its map. `transform` must give code with an inline map. */
export function transpileMapped(options: TransformOptions, transform: (options: TransformOptions) => string): string {
  const { filename = "", source, async } = options;
  const known = transpiled.get(filename);
  if (known?.source === source && known.async === async) return known.code;
  const whole = transform(options);
  const at = whole.lastIndexOf(INLINE_MAP);
  if (at < 0) return whole;
  const map = new SourceMap(JSON.parse(Buffer.from(whole.slice(at + INLINE_MAP.length), "base64").toString()));
  const code = whole.slice(0, at);
  transpiled.set(filename, { source, async, code, map });
  return code;
}

/** `place` is the innermost `file:line:column` that is in the user's own files. */
export function inSource(stack: string): { stack: string; place: string | undefined } {
  let place: string | undefined;
  const mapped = stack.replace(
    FRAME,
    (_, before: string, where: string, line: string, column: string, after: string) => {
      const file = pathOf(where);
      const position = `${file}:${positionIn(file, Number(line), Number(column))}`;
      if (isUsersFile(file)) place ??= position;
      return before + position + after;
    },
  );
  return { stack: mapped, place };
}

function pathOf(where: string): string {
  try {
    return fileURLToPath(where);
  } catch {
    return where;
  }
}

function positionIn(file: string, line: number, column: number): string {
  const known = transpiled.get(file);
  const wrapped = line === 1 ? WRAPPER.length + (known?.async ? "async ".length : 0) : 0;
  const entry: Partial<SourceMapping> = known?.map.findEntry(line - 1, column - 1 - wrapped) ?? {};
  const { originalLine = line - 1, originalColumn = column - 1 } = entry;
  return `${originalLine + 1}:${originalColumn + 1}`;
}
