import { generateKeyPairSync, randomUUID } from "node:crypto";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runProgram } from "./command.ts";
import { condaTool } from "./conda-tool.ts";
import { root } from "./docs.ts";
import { freePort } from "./free-port.ts";
import { builtEnvironment, programGroup } from "./programs.ts";
import { tempDir } from "./temp-dir.ts";
import { until } from "./until.ts";

/** A real API server on loopback, with no node and no controller. `shell` has helm and kubectl, which know only that server. */
export async function startKubernetes() {
  const tools = [
    await condaTool("etcd"),
    await condaTool("kubernetes-server"),
    await condaTool("kubernetes-client"),
    await condaTool("helm", "kubernetes-helm"),
  ];
  const cwd = tempDir();
  const [store, peers, port] = [
    `http://127.0.0.1:${await freePort()}`,
    `http://127.0.0.1:${await freePort()}`,
    await freePort(),
  ];
  const token = randomUUID();
  const config = {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    clusters: [
      { name: "test", cluster: { server: `https://127.0.0.1:${port}`, "certificate-authority": "apiserver.crt" } },
    ],
    users: [{ name: "test", user: { token } }],
  };
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  writeFileSync(join(cwd, "kubeconfig"), JSON.stringify(config));
  writeFileSync(join(cwd, "tokens"), `${token},test,test,system:masters\n`);
  writeFileSync(join(cwd, "signing.key"), privateKey.export({ type: "pkcs1", format: "pem" }));
  symlinkSync(join(root, "deploy"), join(cwd, "deploy"));

  const env = { ...builtEnvironment(), PATH: `${tools.join(":")}:/usr/bin:/bin`, KUBECONFIG: join(cwd, "kubeconfig") };
  const { start } = programGroup();
  const serve = (program, flags) =>
    start([program, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)], { cwd, env });
  serve("etcd", {
    "listen-client-urls": store,
    "advertise-client-urls": store,
    "listen-peer-urls": peers,
    "initial-advertise-peer-urls": peers,
    "initial-cluster": `default=${peers}`,
  });
  const api = serve("kube-apiserver", {
    "etcd-servers": store,
    "bind-address": "127.0.0.1",
    "advertise-address": "127.0.0.1",
    "endpoint-reconciler-type": "none",
    "secure-port": port,
    "cert-dir": cwd,
    "token-auth-file": "tokens",
    "service-account-issuer": "https://127.0.0.1",
    "service-account-key-file": "signing.key",
    "service-account-signing-key-file": "signing.key",
    "service-cluster-ip-range": "10.0.0.0/24",
    // A controller would make each namespace's service account.
    "disable-admission-plugins": "ServiceAccount",
  });
  const shell = (script: string, input = "") => runProgram(["sh", "-ec", script], { cwd, env, input });
  await until(async () => (await shell("kubectl get --raw /readyz")).code === 0, 150_000).catch(() =>
    Promise.reject(new Error(api.output().slice(-4000))),
  );
  return { shell, cwd };
}
