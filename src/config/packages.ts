import { isIP } from "node:net";
import { z } from "zod";
import { hostOf } from "../net/hosts.ts";
import { duration, either, expected, httpUrl, type Keys, list, section, text } from "./fields.ts";
import { byKind, packageList } from "./package-specs.ts";

/** Each package is a name with an optional version, as its manager writes it: "pandas==2.2.0", "express@4". */
export interface PackagesConfig {
  pip?: readonly string[];
  npm?: readonly string[];
  /** These four are not installed: the host must have them. */
  apt?: readonly string[];
  cargo?: readonly string[];
  gem?: readonly string[];
  go?: readonly string[];
  /** Whether its own `pip install` and `npm install` reach the registries. Default: false. */
  allowPackageManagers?: boolean;
}

interface RegistryConfig {
  url: string;
  /** The other servers that it sends downloads to, such as "https://files.example.com". PyPI's is known. */
  files?: readonly string[];
}

export interface RegistriesConfig {
  /** A simple index, such as "https://pypi.org/simple". */
  pip?: string | RegistryConfig;
  /** Such as "https://registry.npmjs.org". */
  npm?: string | RegistryConfig;
  /** In PEM, the certificate of a private authority that signs a registry's. */
  ca?: string;
  /** For one install. Default: "15m". */
  timeout?: string;
}

export const packages = section('an object such as { pip: ["pandas"] }', {
  ...byKind(packageList),
  allowPackageManagers: z.boolean({ error: expected("true or false") }).default(false),
} satisfies Keys<PackagesConfig>);
export type CheckedPackages = z.output<typeof packages>;

/** `servers` are all that an install connects to, the registry first. */
export interface Registry {
  url: string;
  servers: URL[];
}

const address = httpUrl("the registry's URL")
  .pipe(z.transform((written: string) => new URL(written)))
  .refine(
    ({ username, password, search }) => !(username || password || search),
    "has a login or a query, which every install script could read. Name a mirror that adds the credential itself.",
  )
  .refine(
    ({ hostname }) => hostname !== "localhost",
    "names localhost, which in a sandbox is the sandbox. Use 127.0.0.1.",
  );

function registryAt(url: URL, files: URL[] = []): Registry {
  const known = hostOf(url) === "pypi.org" ? [new URL("https://files.pythonhosted.org")] : [];
  return { url: url.href, servers: [url, ...known, ...files] };
}

const registry = either(
  section("a URL, or an object with url and files", {
    url: address,
    files: list("a list of URLs", address),
  } satisfies Keys<RegistryConfig>).transform(({ url, files }) => registryAt(url, files)),
  address.transform((url) => registryAt(url)),
);

export const registries = section('an object such as { pip: "https://pypi.org/simple" }', {
  pip: registry.optional(),
  npm: registry
    .refine(
      ({ servers }) => !servers.some((url) => url.protocol === "https:" && isIP(hostOf(url))),
      "has an https URL with an IP address, whose certificate npm cannot check through a proxy. Use the host's name.",
    )
    .optional(),
  ca: text("a certificate in PEM")
    .refine(
      (pem) => pem.includes("-----BEGIN CERTIFICATE-----") && !pem.includes("PRIVATE KEY"),
      "is not a certificate in PEM, or has a key with it. Give the text of the certificate alone.",
    )
    .transform((pem) => pem.trim())
    .optional(),
  timeout: duration("1s", "2h").prefault("15m"),
} satisfies Keys<RegistriesConfig>);
export type Registries = z.output<typeof registries>;
