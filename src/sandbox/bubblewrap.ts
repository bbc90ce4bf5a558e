import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import type { Caps } from "../config/settings.ts";

/** Who a sandbox runs as when the server is root. No distribution gives this id to an account. */
export const SANDBOX_UID = 60740;
const SECCOMP_FD = 4;
export const INFO_FD = 5;

/** Where things are, as a sandboxed process sees them. */
export const INSIDE = {
  workspace: "/workspace",
  outputs: "/mnt/session/outputs",
  uploads: "/mnt/session/uploads",
  /** Prompts that were written for Managed Agents have the agent work here. */
  user: "/mnt/user",
  plugin: "/mnt/plugin",
  memory: "/mnt/memory",
  shared: "/mnt/shared",
  packages: "/mnt/packages",
  home: "/home/agent",
  tmp: "/tmp",
  /** Apart from /tmp, so that a command that fills that does not break the CLI. */
  cliTmp: "/run/tmp",
  config: "/run/config",
  sockets: "/run/host",
  program: "/run/bin/claude",
  proxyPort: 3128,
};
export const TEMP_FOLDERS = [INSIDE.tmp, INSIDE.home, INSIDE.cliTmp, "/dev/shm"];

export interface Mount {
  path: string;
  real: string;
  writable: boolean;
}

export interface Confinement {
  /** In order: a later one may lie inside an earlier one. */
  mounts: readonly Mount[];
  /** Host folders that must not show, even if they lie under /usr. */
  hidden: readonly string[];
  caps: Caps;
  /** Whether to carry a port inside to the network proxy's socket. */
  bridge: boolean;
  asRoot: boolean;
}

const NAMESPACES = "--unshare-all --unshare-user --disable-userns --die-with-parent --new-session --cap-drop ALL";
const SYSTEM_LINKS = ["/bin", "/sbin", "/lib", "/lib64"];
const SYSTEM_FILES = [
  "/etc/alternatives",
  "/etc/ld.so.cache",
  "/etc/ssl/certs",
  "/etc/pki/ca-trust",
  "/etc/pki/tls/certs",
];
/** Where people and container images keep their own things under /usr. The host's npm keeps its logins in /usr/etc. */
const LOCAL_FOLDERS = ["/usr/src", "/usr/etc", "/usr/local/src", "/usr/local/etc", "/usr/local/var"];

// Starting the CLI only once the port listens spares its first connection a race.
const BRIDGE = `socat TCP-LISTEN:${INSIDE.proxyPort},bind=127.0.0.1,fork,reuseaddr UNIX-CONNECT:${INSIDE.sockets}/network </dev/null >/dev/null 2>&1 &
until grep -q ':${INSIDE.proxyPort.toString(16).toUpperCase().padStart(4, "0")} ' /proc/net/tcp; do kill -0 $! || exit 1; done; exec "$@"`;

/** The command line that runs `command` in a sandbox. */
export function bubblewrap(confinement: Confinement, command: readonly string[]): string[] {
  if (!confinement.asRoot) return sandboxed(confinement, command);
  // Root's sandbox would be root outside. The unprivileged user cannot reach the folders by their own paths, though,
  // so an outer mount namespace first lays them out where it can.
  const mounts = confinement.mounts.map((mount, index) => ({ ...mount, real: `/tmp/${index}` }));
  return [
    ...["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp", "--chdir", "/"],
    ...confinement.mounts.flatMap(({ real }, index) => ["--bind", real, `/tmp/${index}`]),
    ...["setpriv", `--reuid=${SANDBOX_UID}`, `--regid=${SANDBOX_UID}`, "--clear-groups"],
    ...sandboxed({ ...confinement, mounts }, command),
  ];
}

function sandboxed({ mounts, hidden, caps, bridge }: Confinement, command: readonly string[]): string[] {
  return [
    ...`bwrap ${NAMESPACES} --uid 1000 --gid 1000 --hostname sandbox`.split(" "),
    ...["--seccomp", String(SECCOMP_FD), "--info-fd", String(INFO_FD), "--ro-bind", "/usr", "/usr"],
    ...SYSTEM_LINKS.filter(existsSync).flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path],
    ),
    ...SYSTEM_FILES.flatMap((path) => ["--ro-bind-try", path, path]),
    ...underUsr([...LOCAL_FOLDERS, ...hidden]).flatMap((path) => ["--tmpfs", path, "--remount-ro", path]),
    ...["--proc", "/proc", "--dev", "/dev"],
    ...TEMP_FOLDERS.flatMap((path) => ["--size", String(caps.tmp), "--tmpfs", path]),
    ...mounts.flatMap(({ path, real, writable }) => [writable ? "--bind" : "--ro-bind", real, path]),
    // A writable /proc would open the CLI's memory to the shell.
    ...["/proc", "/dev", "/"].flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", INSIDE.workspace],
    // Set inside, the cap on processes counts this sandbox's alone.
    ...["prlimit", "--core=0", `--fsize=${caps.fileSize}`, `--nproc=${caps.processes}`],
    ...(bridge ? ["sh", "-c", BRIDGE, "sh"] : []),
    ...command,
  ];
}

/** The outermost of these folders that lie under /usr. */
function underUsr(folders: readonly string[]): string[] {
  const real = new Set(folders.filter(existsSync).map((folder) => realpathSync(folder)));
  const inside = [...real].filter((folder) => `${folder}/`.startsWith("/usr/"));
  return inside.filter((folder) => !inside.some((other) => folder.startsWith(`${other}/`)));
}
