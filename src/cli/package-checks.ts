import type { CheckedConfig } from "../config/check.ts";
import { byKind, hasPackages, INSTALLED_KINDS } from "../config/package-specs.ts";
import type { Registry } from "../config/packages.ts";
import { addressGuard, describeFetchError } from "../net/guard.ts";
import { hostOf, portOf } from "../net/hosts.ts";
import { HostPackages, packagesProblem } from "../sandbox/host-packages.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Check } from "./checks.ts";

/** Whether each registry's installer is there and may reach it, and whether the host has what each agent needs. Installs nothing. */
export async function* packageChecks(config: CheckedConfig, sandbox: Sandbox): AsyncGenerator<Check> {
  const host = new HostPackages();
  const checked = async (name: string, check: () => Promise<string>): Promise<Check> => {
    const problem = packagesProblem(sandbox);
    if (problem) return { name, status: "failed", detail: problem };
    return check().then(
      (detail) => ({ name, status: "ok", detail }),
      (error: unknown) => ({ name, status: "failed", detail: describeFetchError(error) }),
    );
  };
  for (const kind of INSTALLED_KINDS) {
    const registry = config.registries?.[kind];
    if (registry)
      yield checked(`registry ${kind}`, async () => {
        const [runtime] = await host.check(
          sandbox,
          byKind((each) => (each === kind ? ["any"] : [])),
        );
        await checkAddresses(registry, config.privateHosts);
        return `${registry.url}, for ${runtime}`;
      });
  }
  for (const [id, { packages }] of Object.entries(config.agents))
    if (packages && hasPackages(packages))
      yield checked(`packages ${id}`, () => host.check(sandbox, packages).then(() => "the host has what they need"));
}

async function checkAddresses({ servers }: Registry, privateHosts: readonly string[]): Promise<void> {
  const guard = addressGuard(privateHosts);
  await Promise.all(servers.map((url) => guard.resolve(hostOf(url), portOf(url)))).finally(guard.close);
}
