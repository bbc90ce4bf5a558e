// What a folder of installed packages holds, how it is filled, and how a process finds what is in it.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { PackageLists } from "../../config/package-specs.ts";
import { INSIDE, type Mount } from "../../sandbox/bubblewrap.ts";
import type { Script } from "../../sandbox/run-script.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Provided } from "../provisions/provision.ts";

const ROOT = INSIDE.packages;
export const MODULES = "node_modules";

const INSTALL = `exec 2>&1
npm=("\${@:2:$1}"); pip=("\${@:$1+2}")
# Otherwise a native module's build would download Node's headers.
node=$(type -P node) && [ -d "\${node%/bin/node}/include/node" ] && export npm_config_nodedir=\${node%/bin/node}
[ \${#npm[@]} = 0 ] || npm install --prefix ${ROOT} --no-save --no-package-lock --loglevel error --logs-max 0 -- "\${npm[@]}" || exit
[ \${#pip[@]} = 0 ] || python3 -m pip install --target ${ROOT}/python --no-input --no-cache-dir --quiet -- "\${pip[@]}"`;

// On PYTHONPATH itself, the packages would come before the standard library and the agent's own, and their .pth files would not run.
const SITE = `import site, sys

system = site.getsitepackages([sys.base_prefix])
sys.path.insert(next((at for at, path in enumerate(sys.path) if path in system), len(sys.path)), "${ROOT}/python")
site.addsitedir("${ROOT}/python")
`;

// Outside a project, npm would take /node_modules as a sign that the root folder is one, and try to install there.
const NPM = `#!/bin/sh
npm=$(PATH=/usr/local/bin:/usr/bin:/bin command -v npm)
at=$PWD
while [ -n "$at" ] && [ ! -e "$at/package.json" ] && [ ! -d "$at/${MODULES}" ]; do at=\${at%/*}; done
[ -z "$at" ] && mkdir ${MODULES} 2>/dev/null || exec "$npm" "$@"
trap 'rmdir ${MODULES} 2>/dev/null' EXIT
"$npm" "$@"
`;

/** Changes when an install of the same packages would no longer give the same folder. */
export const RECIPE = [INSTALL, SITE, NPM];

export const installScript = ({ npm, pip }: PackageLists): Script => ({
  text: INSTALL,
  args: [String(npm.length), ...npm, ...pip],
});

/** Readies an empty folder, and gives its mounts for the install. */
export async function prepareFolder(sandbox: Sandbox, folder: string): Promise<Mount[]> {
  for (const name of [MODULES, "bin", "startup"]) await mkdir(join(folder, name));
  await writeFile(join(folder, "startup", "sitecustomize.py"), SITE);
  await writeFile(join(folder, "bin", "npm"), NPM, { mode: 0o755 });
  for (const name of ["", MODULES, "bin", "startup", "bin/npm", "startup/sitecustomize.py"])
    await sandbox.handOver(join(folder, name));
  // As a mount point, that folder cannot be swapped for a link, which the host would follow when it mounts it for a session.
  return ["", MODULES].map((name) => sandbox.mount(join(ROOT, name), join(folder, name), true));
}

/** `import` ignores NODE_PATH, but from any folder it looks in /node_modules at last. */
export function inUse(folder: string, { npm, pip }: PackageLists): Provided {
  return {
    folders: [{ path: ROOT, real: folder, writable: false }],
    files: npm.length > 0 ? [{ path: `/${MODULES}`, real: join(folder, MODULES), writable: false }] : [],
    programs: [
      ...(npm.length > 0 ? [`${ROOT}/bin`, `${ROOT}/${MODULES}/.bin`] : []),
      ...(pip.length > 0 ? [`${ROOT}/python/bin`] : []),
    ],
    variables: pip.length > 0 ? { PYTHONPATH: `${ROOT}/startup` } : {},
  };
}
