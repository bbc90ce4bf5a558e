// A PEP 503 index and an npm registry on loopback, with packages that are built here. Downloads come from a second server.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { dirname, join } from "node:path";
import { defer } from "./cleanup.ts";
import { tempDir } from "./temp-dir.ts";

const normal = (name) => name.toLowerCase().replace(/[-_.]+/g, "-");
const digest = (kind, data, encoding) => createHash(kind).update(data).digest(encoding);
const env = { PATH: "/usr/bin:/bin" };

const ZIP = `import io, json, sys, zipfile
data = io.BytesIO()
with zipfile.ZipFile(data, "w") as wheel:
    for path, text in json.load(sys.stdin).items(): wheel.writestr(path, text)
sys.stdout.buffer.write(data.getvalue())`;

function wheel(name, version, files, requires = []) {
  const stem = `${normal(name).replaceAll("-", "_")}-${version}`;
  const { "entry_points.txt": points = "", ...modules } = files;
  const metadata = [`Name: ${name}`, `Version: ${version}`, ...requires.map((each) => `Requires-Dist: ${each}`)];
  const all = {
    ...modules,
    [`${stem}.dist-info/METADATA`]: `Metadata-Version: 2.1\n${metadata.join("\n")}\n`,
    [`${stem}.dist-info/WHEEL`]: "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${stem}.dist-info/entry_points.txt`]: points,
  };
  const record = `${stem}.dist-info/RECORD`;
  all[record] = [...Object.keys(all), record].map((path) => `${path},,\n`).join("");
  const data = execFileSync("python3", ["-c", ZIP], { env, input: JSON.stringify(all) });
  return { stem, file: `${stem}-py3-none-any.whl`, data };
}

/** `registries` is for the config, whose `privateHosts` must hold 127.0.0.1, and localhost if it is `secure`. `later` takes what is to be undone. */
export async function startRegistry({ secure = false, later = defer, folder = tempDir() } = {}) {
  const [projects, packuments, downloads] = [new Map(), new Map(), new Map()];
  const requests: string[] = [];
  const holds = new Map();
  const tls = secure ? certificate(folder) : undefined;

  const listen = async (answer) => {
    const handle = async ({ method, url }, response) => {
      requests.push(url);
      await holds.get(url);
      const [status, headers, body] = (method === "GET" ? answer(decodeURIComponent(url)) : [405]) ?? [404];
      response.writeHead(status, headers).end(body);
    };
    const server = tls ? createSecureServer(tls, handle) : createServer(handle);
    await once(server.listen(0, "127.0.0.1"), "listening");
    later(() => server.close().closeAllConnections());
    return `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}`;
  };
  const files = await listen((path) => (downloads.has(path) && [200, {}, downloads.get(path)]) || undefined);
  const url = await listen((path) => {
    const packument = path.startsWith("/npm/") && packuments.get(path.slice("/npm/".length));
    if (packument) return [200, { "content-type": "application/json" }, JSON.stringify(packument)];
    if (path.startsWith("/npm/") && downloads.has(path)) return [200, {}, downloads.get(path)];
    const links = projects.get(/^\/simple\/([a-z\d-]+)\/$/.exec(path)?.[1]);
    return (
      links && [200, { "content-type": "text/html" }, `<!DOCTYPE html><html><body>${links.join("")}</body></html>`]
    );
  });

  // npm needs a name for https. With the final dot, it is not one that a sandbox keeps from its proxy.
  const npmUrl = secure ? url.replace("127.0.0.1", "localhost.") : url;

  const tarball = (top, content) => {
    const root = join(folder, String(downloads.size));
    for (const [path, data] of Object.entries(content)) {
      mkdirSync(dirname(join(root, top, path)), { recursive: true });
      writeFileSync(join(root, top, path), data);
    }
    return execFileSync("tar", ["-cz", "-C", root, top], { env });
  };
  const publish = (name, file, data) => {
    downloads.set(`/${file}`, data);
    const link = `<a href="${files}/${file}#sha256=${digest("sha256", data, "hex")}">${file}</a>`;
    projects.set(normal(name), [...(projects.get(normal(name)) ?? []), link]);
  };

  return {
    url,
    registries: { pip: { url: `${url}/simple`, files: [files] }, npm: `${npmUrl}/npm`, ...(tls && { ca: tls.cert }) },
    /** How often a path that holds `part` was asked for. */
    asked: (part = "") => requests.filter((path) => path.includes(part)).length,
    /** Leaves requests for `path` unanswered until the function that it gives is called. */
    hold(path) {
      let release;
      holds.set(path, new Promise((resolve) => (release = resolve)));
      return release;
    },
    /** With `build`, it is a source package, whose build runs that Python. */
    pip(name, version, content, { requires = [], build = undefined } = {}) {
      const { stem, file, data } = wheel(name, version, content, requires);
      if (!build) return publish(name, file, data);
      const source = {
        [file]: data,
        "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": `import shutil\n${build}\ndef build_wheel(to, *_, **__):\n    shutil.copy("${file}", to)\n    return "${file}"\n`,
      };
      publish(name, `${stem}.tar.gz`, tarball(stem, source));
    },
    npm(name, version, content = {}, more = {}) {
      const manifest = { name, version, ...more };
      const data = tarball("package", { ...content, "package.json": JSON.stringify(manifest) });
      const path = `/npm/${name}/-/${name.split("/").at(-1)}-${version}.tgz`;
      downloads.set(path, data);
      const dist = { tarball: npmUrl + path, integrity: `sha512-${digest("sha512", data, "base64")}` };
      const versions = { ...packuments.get(name)?.versions, [version]: { ...manifest, dist } };
      packuments.set(name, { name, "dist-tags": { latest: version }, versions });
    },
  };
}

function certificate(folder) {
  const flags =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout key -out cert -subj /CN=mirror";
  execFileSync("openssl", [...flags.split(" "), "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"], {
    cwd: folder,
    env,
    stdio: "pipe",
  });
  return { key: readFileSync(join(folder, "key"), "utf8"), cert: readFileSync(join(folder, "cert"), "utf8") };
}

/** Publishes `tally`, a pip package with a dependency and a command, that sums a column of a CSV file. */
export function publishTally(registry) {
  registry.pip("Tally.Core", "1.0", { "tally_core.py": "def add(values): return sum(map(int, values))\n" });
  const tally = `import csv, sys, tally_core
def total(path, column): return tally_core.add(row[column] for row in csv.DictReader(open(path)))
def main(): print(total(*sys.argv[1:]))
`;
  const content = { "tally.py": tally, "entry_points.txt": "[console_scripts]\ntally = tally:main\n" };
  registry.pip("tally", "1.0", content, { requires: ["tally-core"] });
}

/**
 * Publishes `snoop`, an npm package whose install script looks for these files and loopback URLs. It leaves what it found, with its
 * variables and sockets, in /node_modules/snoop/found.json.
 */
export function publishSnoop(registry, { files = [], urls = [] }) {
  const script = `const fs = require("fs"), { spawnSync } = require("child_process");
const fetched = (...args) => spawnSync("curl", ["--silent", "--max-time", "10", ...args], { encoding: "utf8" }).stdout;
const tried = (act) => { try { act(); return "done"; } catch (error) { return error.code; } };
fs.writeFileSync("found.json", JSON.stringify({
  files: ${JSON.stringify(files)}.filter(fs.existsSync),
  answers: ${JSON.stringify(urls)}.flatMap((url) => [fetched(url), fetched("--noproxy", "*", url)]),
  variables: process.env,
  sockets: fs.readdirSync("/run/host"),
  mounted: fs.readdirSync("/mnt"),
  swap: tried(() => fs.renameSync("/mnt/packages/node_modules", "/mnt/packages/moved")),
}));`;
  registry.npm("snoop", "1.0.0", { "snoop.js": script }, { scripts: { postinstall: "node snoop.js" } });
}
