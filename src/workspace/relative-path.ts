import { Refusal } from "../db/refusal.ts";

const MAX_NAME_BYTES = 255;
const MAX_BYTES = 900;

/** A client's path, with either kind of slash, as one that stays inside a folder. */
export function relativePath(given: string): string {
  const names = given.split(/[/\\]/).filter((name) => name !== "" && name !== ".");
  const fault =
    (names.length === 0 && "is empty") ||
    (names.includes("..") && 'has ".." in it') ||
    (/\p{Cc}/u.test(given) && "has a control character in it") ||
    (names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES) && `has a name of over ${MAX_NAME_BYTES} bytes`) ||
    (Buffer.byteLength(given) > MAX_BYTES && `is over ${MAX_BYTES} bytes long`);
  if (fault)
    throw new Refusal(
      "invalid",
      `The path ${JSON.stringify(given.slice(0, 100))} ${fault}. Give a plain name, such as data/report.csv.`,
    );
  return names.join("/");
}

/** Whether two paths cannot both be files. */
export const collide = (a: string, b: string): boolean => `${a}/`.startsWith(`${b}/`) || `${b}/`.startsWith(`${a}/`);
