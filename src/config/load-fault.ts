// Says why a config file could not be loaded, and where.
import { readFileSync } from "node:fs";
import { parse } from "lossless-json";
import { inSource } from "./source-places.ts";

/** The message, and then the file, line and column if the fault has one in the user's source. */
export function explainLoadFault(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const [message, place] = inSyntax(error) ??
    inJson(error) ??
    inImport(error) ?? [error.message, inSource(error.stack ?? "").place];
  return place ? `${message}\n    at ${place}` : message;
}

/** The import that was not found, if that is the fault. */
export function missingImport(error: unknown): { specifier: string; importer: string } | undefined {
  const { message, requireStack } = Object(error) as { message?: string; requireStack?: string[] };
  const [specifier, importer] = [/^Cannot find module '(.*)'/.exec(String(message))?.[1], requireStack?.[0]];
  return specifier && importer ? { specifier, importer } : undefined;
}

type Found = [message: string, place: string | undefined] | undefined;

/** jiti ends its message with the place, and counts columns from 0. */
function inSyntax({ message }: Error): Found {
  const [, text, file, line, column] = /^(.*?)\s*\n (.+):(\d+):(\d+)$/s.exec(message) ?? [];
  return text
    ? [text.replace(/^undefined: /, ""), line === "0" ? file : `${file}:${line}:${Number(column) + 1}`]
    : undefined;
}

/** Node's own parser often gives no position. */
function inJson({ name, message }: Error): Found {
  const file = name === "SyntaxError" ? /^(.+?\.json): /.exec(message)?.[1] : undefined;
  if (!file) return undefined;
  const source = sourceOf(file);
  try {
    parse(source);
  } catch (error) {
    const [, text, position] = /^(.*) at position (\d+)$/s.exec((error as Error).message) ?? [];
    if (text) return [`This is not JSON: ${text}`, placeOf(file, source, Number(position))];
  }
  return undefined;
}

function inImport(error: Error): Found {
  const { specifier, importer } = missingImport(error) ?? {};
  if (!specifier || !importer) return undefined;
  const source = sourceOf(importer);
  const at = Math.max(...['"', "'"].map((quote) => source.indexOf(quote + specifier + quote)));
  return [`Cannot find module '${specifier}'`, at < 0 ? importer : placeOf(importer, source, at)];
}

function sourceOf(file: string): string {
  try {
    return new TextDecoder().decode(readFileSync(file));
  } catch {
    return "";
  }
}

function placeOf(file: string, source: string, position: number): string {
  const lines = source.slice(0, position).split("\n");
  return `${file}:${lines.length}:${(lines.at(-1) as string).length + 1}`;
}
