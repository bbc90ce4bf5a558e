import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hasShell } from "../../agents/agent.ts";
import { MAX_SECRETS } from "../../config/secrets.ts";
import { Refusal } from "../../db/refusal.ts";
import { Interceptor } from "../../egress/secrets/interceptor.ts";
import { hostRoots } from "../../egress/secrets/roots.ts";
import { wantedBy } from "../packages/wanted.ts";
import type { Provided, Provider, Site } from "./provision.ts";
import { SessionSecrets } from "./secrets-of-session.ts";

const INSIDE = "/run/secrets";
/** Each of these replaces a program's whole list of authorities. */
const BUNDLE_VARIABLES = [
  ...["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE"],
  ...["PIP_CERT", "npm_config_cafile", "DENO_CERT", "CARGO_HTTP_CAINFO", "NODE_EXTRA_CA_CERTS"],
];

export const provideSecrets: Provider = async (occasion) => {
  const { agent, lease, context } = occasion;
  if (!hasShell(agent)) return undefined;
  if (!agent.secrets && (await lease.latest()).session.vault_ids.length === 0) return undefined;
  const secrets = new SessionSecrets(occasion);
  const names = (await secrets.names()).sort();
  if (names.length === 0) return undefined;
  if (names.length > MAX_SECRETS)
    throw new Refusal(
      "invalid",
      `This session has ${names.length} secrets for its shell, and the limit is ${MAX_SECRETS}. Give it fewer vaults.`,
    );

  const give = async ({ scratch }: Site): Promise<Provided> => {
    const { sandbox, metrics } = context;
    const { createAuthority } = await import("../../egress/secrets/authority.ts");
    const [authority, roots] = [await createAuthority(), hostRoots()];
    const folder = sandbox.mount(INSIDE, join(scratch, "secrets"), false);
    const bundle = join(folder.path, "ca.pem");
    const registriesCa = wantedBy(context.catalog, agent, lease.session)?.openTo?.ca ?? "";
    const files = {
      "ca.pem": `${authority.certificate}\n${registriesCa}\n${roots.pem}\n`,
      wgetrc: `ca_certificate = ${bundle}\n`,
      variables: script(names, secrets),
    };
    await mkdir(folder.real);
    await sandbox.handOver(folder.real);
    for (const [name, content] of Object.entries(files)) {
      await writeFile(join(folder.real, name), content);
      await sandbox.handOver(join(folder.real, name));
    }
    return {
      files: [folder],
      variables: {
        ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, bundle])),
        SYSTEM_WGETRC: join(folder.path, "wgetrc"),
        // The CLI runs this before each command. So it never has the variables itself, and no name can steer it.
        CLAUDE_ENV_FILE: join(folder.path, "variables"),
      },
      notes: [
        `Your shell has these credentials as variables: ${names.join(", ")}. Use each as you would the real value, in a request's headers or body but not in its URL. It holds a placeholder, which is replaced on the way to the hosts that it is for.`,
      ],
      intercept: new Interceptor({
        authority,
        trusted: roots.context,
        covers: (host, port) => secrets.covers(host, port),
        secretsFor: (host, port) => secrets.valuesFor(host, port, names),
        record: (secret, host, port) => secrets.record(secret, host, port),
        count: (outcome, times) => metrics.secrets.inc({ outcome }, times),
      }),
    };
  };
  return { key: JSON.stringify(["secrets", names]), forSpares: false, give };
};

/** A name and a placeholder are letters, digits and underscores, and need no quotes. */
function script(names: readonly string[], secrets: SessionSecrets): string {
  return [
    "export NODE_USE_ENV_PROXY=1",
    // A program that is given such a key means the public API, and not the CLI's way to its model.
    ...(names.some((name) => name.startsWith("ANTHROPIC_")) ? ["unset ANTHROPIC_BASE_URL ANTHROPIC_UNIX_SOCKET"] : []),
    ...names.map((name) => `export ${name}=${secrets.placeholderOf(name)}`),
  ].join("\n");
}
