import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import type { Registries } from "../../config/packages.ts";
import { portOf } from "../../net/hosts.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Provided } from "../provisions/provision.ts";

const CA_FILE = "/run/registries.pem";

export type RegistryAccess = Required<Pick<Provided, "hosts" | "variables" | "files">>;

/** What pip and npm need in a sandbox to use these registries. `scratch` is a folder for what is to be mounted. */
export async function registryAccess(
  sandbox: Sandbox,
  { pip, npm, ca }: Registries,
  scratch: string,
): Promise<RegistryAccess> {
  const real = join(scratch, "registries.pem");
  // Both programs take a file of authorities in place of their own.
  if (ca) await writeFile(real, [ca, ...rootCertificates].join("\n")).then(() => sandbox.handOver(real));
  const plain = pip?.servers.filter(({ protocol }) => protocol === "http:").map(({ host }) => host) ?? [];
  return {
    hosts: [pip, npm].flatMap((registry) => registry?.servers ?? []).map((url) => `${url.hostname}:${portOf(url)}`),
    files: ca ? [{ path: CA_FILE, real, writable: false }] : [],
    variables: {
      ...(pip && {
        PIP_INDEX_URL: pip.url,
        PIP_CONFIG_FILE: "/dev/null",
        PIP_DISABLE_PIP_VERSION_CHECK: "1",
        // The system's packages are read-only here, so pip can only fall back to the home folder.
        PIP_BREAK_SYSTEM_PACKAGES: "1",
        ...(plain.length > 0 && { PIP_TRUSTED_HOST: plain.join(" ") }),
        ...(ca && { PIP_CERT: CA_FILE }),
      }),
      ...(npm && {
        npm_config_registry: npm.url,
        // Otherwise a registry that is down takes 70 seconds to be reported.
        npm_config_fetch_retry_mintimeout: "1000",
        npm_config_audit: "false",
        npm_config_fund: "false",
        npm_config_update_notifier: "false",
        ...(ca && { npm_config_cafile: CA_FILE }),
      }),
    },
  };
}
