import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { scriptedModel } from "../../src/testing/index.ts";
import { blocksOf, userProject } from "../support/docs.ts";
import {
  addUser,
  builtEnvironment,
  cliCommand,
  connect,
  defer,
  freePort,
  freshDatabase,
  listening,
  metric,
  obey,
  openSession,
  order,
  programGroup,
  tempDir,
  until,
} from "../support/index.ts";
import { startKubernetes } from "../support/kubernetes.ts";
import { opening } from "../support/manual.ts";

let cluster;
const run = async (script, input = "") => {
  const { code, out, err } = await cluster.shell(script, input);
  if (code !== 0) throw new Error(out + err);
  return out;
};
const get = async (what) => JSON.parse(await run(`kubectl get ${what} --namespace agents --output json`));
const podOf = async (role) => (await get(`deployment support-${role}`)).spec.template.spec;
const render = (flags) => run(`helm template support deploy/chart --set image=support:1 ${flags}`);
const objectsIn = (text) => parseAllDocuments(text).map((document) => document.toJS());

beforeAll(async () => {
  cluster = await startKubernetes();
  const { ini, sh } = opening("docs/kubernetes.md");
  writeFileSync(join(cluster.cwd, "tenantry.env"), ini[0].replace(/postgres:\S+/, await freshDatabase()));
  await run(sh[0]);
}, 600_000);

test("the page's example makes two gateways behind a Service and two workers, each with a disruption budget", async () => {
  await run("helm lint --strict deploy/chart --set image=support:1 --kube-version 1.33.0");
  const named = async (kind, selector) =>
    (
      await get(
        `${kind} --selector ${Object.entries(selector)
          .map((pair) => pair.join("="))
          .join()}`,
      )
    ).items.map(({ metadata }) => metadata.name);
  for (const role of ["gateway", "worker"]) {
    expect((await get(`deployment support-${role}`)).spec.replicas).toBe(2);
    const { selector, maxUnavailable } = (await get(`pdb support-${role}`)).spec;
    expect([await named("deployments", selector.matchLabels), maxUnavailable]).toEqual([[`support-${role}`], 1]);
  }
  const { selector, ports } = (await get("service support-gateway")).spec;
  expect([await named("deployments", selector), ports[0].port]).toEqual([["support-gateway"], 7400]);
});

test("gateways are restricted, and workers fall short of that only by what the sandbox needs", async () => {
  for (const level of ["restricted", "baseline"])
    await run(
      `kubectl create namespace ${level}; kubectl label namespace ${level} pod-security.kubernetes.io/enforce=${level}`,
    );
  const admit = (namespace, spec) =>
    run(
      `kubectl create --dry-run=server --namespace ${namespace} --filename -`,
      JSON.stringify({ apiVersion: "v1", kind: "Pod", metadata: { name: "pod" }, spec }),
    );
  const worker = await podOf("worker");
  await admit("restricted", await podOf("gateway"));
  await admit("agents", worker);
  await expect(admit("baseline", worker)).rejects.toThrow(/AppArmor.*seccompProfile/);
  await expect(admit("agents", { ...worker, hostUsers: true })).rejects.toThrow("`hostUsers` must be false");

  const [bare] = objectsIn(await render("--set worker.sandbox.enabled=false,gateway.enabled=false")).filter(
    ({ kind }) => kind === "Deployment",
  );
  await admit("restricted", bare.spec.template.spec);
});

test("the page's other values render, the API server takes them, and a wrong value is refused by name", async () => {
  const [settings, scaling] = blocksOf("docs/kubernetes.md", "yaml");
  writeFileSync(join(cluster.cwd, "values.yaml"), settings + scaling);
  const objects = objectsIn(
    await render(`--values values.yaml --set env.LARGE=12000000 --set-literal 'env.ODD=a: "$(B)" #é'`),
  );
  const items = objects.filter(({ kind }) => kind !== "PodMonitor");
  await run(
    "kubectl create --dry-run=server --validate=strict --filename -",
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );
  const find = (wanted) => objects.findLast(({ kind }) => kind === wanted).spec;
  expect(
    find("HorizontalPodAutoscaler").metrics.map(({ external }) => [external.metric.name, external.target.averageValue]),
  ).toEqual([
    ["tenantry_sessions_queued", "5"],
    ["tenantry_sessions_running", "56"],
  ]);
  expect(find("Deployment")).not.toHaveProperty("replicas");
  expect(find("Deployment").template.spec.containers[0].env.map(({ value }) => value)).toEqual([
    "80",
    "12000000",
    'a: "$$(B)" #é',
    "warn",
  ]);
  expect(find("PodMonitor").podMetricsEndpoints[0].authorization.credentials).toEqual({
    name: "tenantry",
    key: "TENANTRY_OPERATOR_KEY",
  });
  await expect(render("--set worker.replica=3")).rejects.toThrow("replica");
  await expect(render("--set image=")).rejects.toThrow("Set image");
});

/** Runs a pod's command in its own user namespace, with no capability and a read-only root. `more` adds to those mounts. */
async function startPod(role, modelUrl, more = []) {
  const [container] = (await podOf(role)).containers;
  const { data } = await get(`secret ${container.envFrom[0].secretRef.name}`);
  const [project, folder, port, base] = [userProject(), tempDir(), await freePort(), builtEnvironment()];
  writeFileSync(
    join(project, "tenantry.config.ts"),
    'export default { sandbox: "bubblewrap", agents: { shell: { model: "claude-sonnet-5-6", builtins: { bash: "allow" } } } };',
  );
  const env = {
    ...base,
    ...Object.fromEntries(Object.entries(data).map(([name, value]) => [name, atob(value)])),
    ...Object.fromEntries(container.env.map(({ name, value }) => [name, value])),
    TENANTRY_MODEL_URL: modelUrl,
  };
  const here = { "0.0.0.0": "127.0.0.1", "/data": folder, [container.ports[0].containerPort]: String(port) };
  const confined = [
    ..."bwrap --die-with-parent --unshare-user --uid 1000 --gid 1000 --cap-drop ALL --ro-bind / / --dev /dev --bind /proc /proc".split(
      " ",
    ),
    ...[folder, base.TMPDIR].flatMap((path) => ["--bind", path, path]),
    ...more,
  ];
  const child = programGroup().start(
    [...confined, ...cliCommand, ...container.args.map((word) => here[word] ?? word)],
    { cwd: project, env },
  );
  const url = (await child.waitFor(listening))[1];
  return {
    url,
    operatorKey: env.TENANTRY_OPERATOR_KEY,
    exited: child.exited,
    stop: () => process.kill(Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, "utf8")), "SIGTERM"),
    probes: () =>
      Promise.all(
        ["startupProbe", "livenessProbe", "readinessProbe"].map(
          async (name) => (await fetch(url + container[name].httpGet.path)).status,
        ),
      ),
  };
}

test("the pods' commands pass their probes, the gauges follow a turn, and a worker that is stopped finishes it", {
  timeout: 180_000,
}, async () => {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const model = await scriptedModel((request) =>
    request.results.length > 0 ? released.then(() => "Done.") : obey(request),
  );
  defer(model.close);
  const gateway = await startPod("gateway", model.url);
  const gauges = () => Promise.all(["sessions_queued", "sessions_running"].map((name) => metric(gateway, name)));
  const { client } = await addUser(gateway, { tenant: "acme" });
  await connect(gateway.url, gateway.operatorKey).post("/v1/tenants/acme", {
    body: { limits: { concurrent_turns: 1 } },
  });
  const sessions = [await openSession(client, "shell"), await openSession(client, "shell")];
  for (const session of sessions) await session.post(order(["bash", { command: "hostname" }]));
  expect(await gauges()).toEqual([2, 0]);
  expect((await fetch(`${gateway.url}/metrics`)).status).toBe(401);
  expect(
    (await fetch(`${gateway.url}/metrics`, { headers: { authorization: `Bearer ${gateway.operatorKey}` } })).status,
  ).toBe(200);

  const worker = await startPod("worker", model.url);
  expect([await gateway.probes(), await worker.probes()].flat()).toEqual(Array(6).fill(200));
  const { results } = await until(() => model.requests.find(({ results }) => results.length > 0));
  expect(JSON.stringify(results)).toContain("sandbox");
  // The other session waits for its tenant's limit, where no worker would help.
  await until(async () => String(await gauges()) === "0,1");

  worker.stop();
  await until(async () => String(await worker.probes()) === "200,200,503");
  release();
  expect(await worker.exited).toBe(0);
  expect((await Promise.all(sessions.map(({ texts }) => texts()))).flat()).toEqual(["Done."]);
  expect((await gauges())[1]).toBe(0);
});

test("where part of /proc is covered, as a runtime does by default, a worker refuses to start and names procMount", async () => {
  const covered = ["--ro-bind", "/dev/null", "/proc/keys"];
  await expect(startPod("worker", `http://127.0.0.1:${await freePort()}`, covered)).rejects.toThrow(
    /mount proc.*procMount: Unmasked/s,
  );
});
