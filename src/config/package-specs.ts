// How a package is named, in the config and by API alike. A name can be neither an option, a path nor a URL.
import { z } from "zod";

/** The kinds that are installed from a registry. Any other must be on the host already. */
export const INSTALLED_KINDS = ["npm", "pip"] as const;
export const HOST_KINDS = ["apt", "cargo", "gem", "go"] as const;
const KINDS = [...HOST_KINDS, ...INSTALLED_KINDS];

export type InstalledKind = (typeof INSTALLED_KINDS)[number];
export type PackageKind = (typeof KINDS)[number];
export type PackageLists = Record<PackageKind, string[]>;

const MAX_PACKAGES = 200;
const MAX_CHARS = 200;

const FORMS: Record<PackageKind, [form: RegExp, example: string]> = {
  apt: [/^[a-z\d][a-z\d+.-]*(:[a-z\d]+)?(=[\w+.~:-]+)?$/i, "graphviz"],
  cargo: [/^\w[\w-]*(@[\w+.-]+)?$/, "hyperfine@1.18.0"],
  gem: [/^\w[\w.-]*(:[\w.~<>=! ]+)?$/, "rails:7.1.0"],
  go: [/^\w[\w.~/-]*(@[\w+.-]+)?$/, "golang.org/x/tools/cmd/goimports@latest"],
  npm: [/^(@\w[\w.-]*\/)?\w[\w.-]*(@[\w^~<>=*][\w^~<>=*|+. -]*)?$/, "express@4.18.0"],
  pip: [/^[a-z\d][\w.-]* *(\[[\w., -]*\] *)?([(<>=!~][\w()<>=!~*+., -]*)?(;[\w()<>=!~*'". -]+)?$/i, "pandas==2.2.0"],
};

export function byKind<Value>(make: (kind: PackageKind) => Value): Record<PackageKind, Value> {
  return Object.fromEntries(KINDS.map((kind) => [kind, make(kind)])) as Record<PackageKind, Value>;
}

export const hasPackages = (lists: Partial<PackageLists> | null | undefined): boolean =>
  KINDS.some((kind) => lists?.[kind]?.length);

export function packageList(kind: PackageKind): z.ZodType<string[]> {
  const [form, example] = FORMS[kind];
  const error = `is not a package's name with an optional version, such as "${example}". A URL, a path or an option cannot be installed.`;
  const spec = z
    .string({ error })
    .trim()
    .refine((text) => text.length <= MAX_CHARS && form.test(text), error);
  return z
    .array(spec, { error: `is not a list. Give one such as ["${example}"].` })
    .max(MAX_PACKAGES, `is too long. Give ${MAX_PACKAGES} packages at most.`)
    .nullish()
    .transform((specs) => specs ?? []);
}
