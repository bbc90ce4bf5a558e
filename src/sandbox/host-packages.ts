// What the host has, as seen from inside a sandbox: the programs that install packages, and the packages that they cannot.
import { existsSync } from "node:fs";
import { HOST_KINDS, INSTALLED_KINDS, type PackageKind, type PackageLists } from "../config/package-specs.ts";
import { Refusal } from "../db/refusal.ts";
import { probe, type Sandbox } from "./sandbox.ts";

const DPKG = "/var/lib/dpkg";
const PATIENCE_MS = 60_000;
const MAX_REMEMBERED = 10_000;

// Takes pairs of a kind and a package, and prints a line for each, which is blank if it is lacking.
const LOOK = `exec 2>/dev/null
program() { at=$(type -P -- "$1") && { [ "\${2:-latest}" = latest ] || grep -qaF -- "$2" "$at"; } && echo yes; }
debian() { found=$(dpkg-query -W -f '\${db:Status-Status}=\${Version}' -- "$1") && [[ $found = installed=\${2:-*} ]] && echo yes; }
look() {
  case $1 in
    pip) python3 -I -c 'import importlib.util as u, sysconfig as s; u.find_spec("pip") and print(s.get_config_var("SOABI"))' ;;
    npm) type -P npm >/dev/null && node -p '"node-" + process.versions.modules' ;;
    apt) IFS== read -r name version <<<"$2"; debian "$name" "$version" || { [ -z "$version" ] && program "$name"; } ;;
    cargo) IFS=@ read -r name version <<<"$2"; program "$name" "$version" || debian "$name" "$version*" ;;
    gem) IFS=: read -r name version <<<"$2"; gem list --silent --installed --exact "$name" --version "\${version:->= 0}" && echo yes ;;
    go) IFS=@ read -r name version <<<"$2"; name=\${name%/v[0-9]}; program "\${name##*/}" "$version" ;;
  esac
}
system="$(uname -m) $(getconf GNU_LIBC_VERSION)"
while [ $# -gt 0 ]; do found=$(look "$1" "$2" </dev/null); echo "\${found:+$found $system}"; shift 2; done`;

const REMEDIES: Partial<Record<PackageKind, string>> = {
  pip: "pip packages need Python and pip under /usr. The operator can install them on the workers: apt install python3-pip",
  npm: "npm packages need Node and npm under /usr. The operator can install them on the workers: apt install npm",
};

type Need = [kind: PackageKind, spec: string];

/** Why no sandbox here can have packages or reach a registry, with the remedy. */
export function packagesProblem({ level, problem, networkProblem }: Sandbox): string | undefined {
  if (level !== "bubblewrap")
    return `Packages need the sandbox. ${problem ?? 'The operator can take sandbox: "none" out of the config.'}`;
  return networkProblem && `Packages need a network. ${networkProblem}`;
}

export class HostPackages {
  /** Only what was found, so that what the operator adds counts at once. */
  readonly #found = new Map<string, string>();

  /** Refuses lists that this host cannot meet. Gives the runtimes that an install of them would be built for. */
  async check(sandbox: Sandbox, lists: PackageLists): Promise<string[]> {
    const installers = INSTALLED_KINDS.filter((kind) => lists[kind].length > 0).map((kind): Need => [kind, ""]);
    const needs = [...installers, ...HOST_KINDS.flatMap((kind) => lists[kind].map((spec): Need => [kind, spec]))];
    const found = new Map(needs.map((need) => [need, this.#found.get(need.join(" "))]));
    const unknown = needs.filter((need) => !found.get(need));
    if (this.#found.size > MAX_REMEMBERED) this.#found.clear();
    for (const [need, answer] of unknown.length > 0 ? await look(sandbox, unknown) : [])
      if (answer) {
        found.set(need, answer);
        this.#found.set(need.join(" "), answer);
      }

    const lacking = needs.filter((need) => !found.get(need));
    if (lacking[0]) throw new Refusal("invalid", REMEDIES[lacking[0][0]] ?? lacks(lacking));
    return installers.map((need) => found.get(need) as string);
  }
}

async function look(sandbox: Sandbox, needs: Need[]): Promise<[Need, string | undefined][]> {
  const script = { text: LOOK, args: needs.flat(), signal: AbortSignal.timeout(PATIENCE_MS) };
  const { ok, output } = await probe(sandbox, script, existsSync(DPKG) ? [sandbox.mount(DPKG, DPKG, false)] : []);
  if (!ok) throw new Refusal("unavailable", "The worker could not find out which packages it has.");
  const lines = output.split("\n");
  return needs.map((need, index) => [need, lines[index]]);
}

function lacks(needs: Need[]): string {
  const names = needs.map(([kind, spec]) => `${spec} (${kind})`).join(", ");
  return `This server installs only pip and npm packages, and its host lacks: ${names}. The operator can install them under /usr on every worker. Or take them out of the packages.`;
}
