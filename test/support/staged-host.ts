import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { nodeFlags } from "./server.ts";
import { tempDir } from "./temp-dir.ts";

const ORDINARY = 60741;
const checkout = fileURLToPath(new URL("../..", import.meta.url));
/** The whole installation, since some builds of Node load libraries from beside their program. */
const nodeHome = join(process.execPath, "../..");
const isRoot = process.getuid() === 0;

/** Only root can be both. */
export const serverUsers = isRoot ? ["root", "an ordinary user"] : ["an ordinary user"];
if (!isRoot) console.warn("NOT TESTED: the sandbox under a root server. Run the tests as root to cover it.");

export function plant(folder: string, files: Record<string, string | object>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
}

/**
 * A mount namespace that stands for a host: it has an /etc of the test's own, and Tenantry and its data folder lie under
 * /usr, which a sandbox otherwise shows. `without` hides a program.
 */
export function stagedHost(user: string, { etc: planted = {}, without = "" } = {}) {
  const [etc, data] = [tempDir(), tempDir()];
  const copied = ["passwd", "group", "hosts", "alternatives", "ld.so.cache"].map((name) => `/etc/${name}`);
  execFileSync("cp", ["-a", ...copied.filter(existsSync), etc]);
  plant(etc, planted);
  chmodSync(etc, 0o755);
  const inside = { app: "/usr/local/share/app", data: "/usr/local/share/data", node: "/usr/local/share/node" };
  const drops = isRoot && user !== "root";
  const enter = [
    ...[
      "/usr/bin/bwrap",
      "--die-with-parent",
      "--dev-bind",
      "/",
      "/",
      "--bind",
      etc,
      "/etc",
      "--tmpfs",
      "/usr/local/share",
    ],
    ...["--bind", checkout, inside.app, "--bind", data, inside.data, "--ro-bind", nodeHome, inside.node],
    ...(without ? ["--ro-bind", "/usr/bin/false", without] : []),
    ...(drops
      ? ["/usr/bin/setpriv", `--reuid=${ORDINARY}`, `--regid=${ORDINARY}`, "--clear-groups", "--pdeathsig=KILL"]
      : []),
  ];
  return {
    inside,
    /** The data folder, from outside. */
    data,
    enter,
    program(folders: string[]) {
      if (drops) for (const folder of [data, ...folders]) chownSync(folder, ORDINARY, ORDINARY);
      const node = join(inside.node, relative(nodeHome, process.execPath));
      return [...enter, node, ...nodeFlags, `${inside.app}/dist/cli/main.js`];
    },
  };
}
