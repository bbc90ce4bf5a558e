import type { BetaCloudConfig } from "@anthropic-ai/sdk/resources/beta/environments/environments";
import { z } from "@hono/zod-openapi";
import { byKind, hasPackages, packageList } from "../../config/package-specs.ts";
import { Refusal } from "../../db/refusal.ts";
import type { EnvironmentBody } from "../../db/tables/environments.ts";
import { parseHostPattern } from "../../net/hosts.ts";
import { text } from "./fields.ts";

type Settings = Omit<EnvironmentBody, "name" | "description" | "metadata">;

export const UNRESTRICTED: Settings = { hosts: "any", allowMcp: true };

const host = text(255)
  .trim()
  .refine(parseHostPattern, 'Give a host such as "api.example.com" or "*.example.com", with no scheme or path.');

export const environmentConfig = z.strictObject({
  type: z.enum(["cloud", "anthropic_cloud"], 'Use "cloud". Self-hosted work queues are not supported.'),
  networking: z
    .discriminatedUnion("type", [
      z.strictObject({ type: z.literal("unrestricted") }),
      z.strictObject({
        type: z.literal("limited"),
        allowed_hosts: z.array(host).max(100).nullish(),
        allow_mcp_servers: z.boolean().nullish(),
        allow_package_managers: z.boolean().nullish(),
      }),
    ])
    .nullish(),
  packages: z
    .strictObject({ type: z.literal("packages").optional(), ...byKind(packageList) })
    .transform((lists) => byKind((kind) => lists[kind]))
    .nullish(),
});

/** What is left out stays as it was. */
export function configured(before: Settings, config: z.output<typeof environmentConfig> | null | undefined): Settings {
  const { networking, packages } = config ?? {};
  const after = { ...before, ...(packages && { packages }) };
  if (networking?.type === "unrestricted") return { ...after, ...UNRESTRICTED, allowPackageManagers: false };
  if (networking) {
    const limited = before.hosts === "any" ? undefined : before;
    after.hosts = networking.allowed_hosts ?? limited?.hosts ?? [];
    after.allowMcp = networking.allow_mcp_servers ?? limited?.allowMcp ?? false;
    after.allowPackageManagers = networking.allow_package_managers ?? limited?.allowPackageManagers ?? false;
  }
  if (after.hosts !== "any" && !after.allowPackageManagers && hasPackages(after.packages))
    throw new Refusal(
      "invalid",
      "Under limited networking, packages need config.networking.allow_package_managers. Set it to true, or take the packages out.",
    );
  return after;
}

export function wireConfig({ hosts, allowMcp, allowPackageManagers = false, packages }: Settings): BetaCloudConfig {
  return {
    type: "cloud",
    networking:
      hosts === "any"
        ? { type: "unrestricted" }
        : {
            type: "limited",
            allowed_hosts: hosts,
            allow_mcp_servers: allowMcp,
            allow_package_managers: allowPackageManagers,
          },
    packages: packages ?? byKind(() => []),
  };
}
