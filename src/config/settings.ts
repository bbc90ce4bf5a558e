// The operator's settings that are not about any one agent.
import { z } from "zod";
import { parseHostPattern } from "../net/hosts.ts";
import { count, duration, expected, filledText, httpUrl, type Keys, list, section, size } from "./fields.ts";

/** In US dollars per million tokens. */
export interface PriceConfig {
  input: number;
  output: number;
  /** Default: a tenth of `input`. */
  cacheRead?: number;
}

/** What one session may use. A size is a number and a unit, such as "512MB". */
export interface CapsConfig {
  /** Default: "2GB". */
  memory?: string;
  /** Threads count too. Default: 512. */
  processes?: number;
  /** For each temporary folder. Default: "512MB". */
  tmp?: string;
  /** Default: "1GB". */
  fileSize?: string;
  /** Default: "2GB". */
  workspace?: string;
  /** A turn's running time. Default: "1h". */
  turn?: string;
}

/** In bytes and milliseconds. */
export type Caps = Record<keyof CapsConfig, number>;

export const DEFAULT_CAPS: Caps = {
  memory: 2 * 2 ** 30,
  processes: 512,
  tmp: 512 * 2 ** 20,
  fileSize: 2 ** 30,
  workspace: 2 * 2 ** 30,
  turn: 60 * 60_000,
};

// The floors are what the CLI itself needs.
export const caps = section('an object such as { memory: "1GB" }', {
  memory: size("512MB").optional(),
  processes: count(64, 100_000).optional(),
  tmp: size("1MB").optional(),
  fileSize: size("16MB").optional(),
  workspace: size("1MB").optional(),
  turn: duration("1s", "24d").optional(),
} satisfies Keys<CapsConfig>)
  .transform((given): Partial<Caps> => Object.fromEntries(Object.entries(given).filter(([, cap]) => cap)))
  .prefault({});

const usd = z.number({ error: expected("US dollars per million tokens") }).min(0, "is negative. Give 0 or more.");

export const prices = z
  .record(
    z.string(),
    section("a price such as { input: 3, output: 15 }", {
      input: usd,
      output: usd,
      cacheRead: usd.optional(),
    } satisfies Keys<PriceConfig>),
    { error: expected("an object of prices by model") },
  )
  .default({});

export const hosts = list(
  "a list of hosts",
  filledText("a host").refine(
    parseHostPattern,
    'is not a host. Write one like "example.com", "*.example.com", "example.com:443" or "10.0.0.0/8", with no scheme or path.',
  ),
);

export const origins = list(
  "a list of origins",
  httpUrl("an origin such as https://app.example.com").transform((url) => new URL(url).origin),
);

/** Gives it with a closing slash, which the console's relative links need. */
export const publicUrl = httpUrl("the address of the console, such as https://agents.example.com")
  .refine((url) => !/[?#]/.test(url), 'has a "?" or a "#". Give the address alone.')
  .transform((url) => new URL(url).href.replace(/\/?$/, "/"));
