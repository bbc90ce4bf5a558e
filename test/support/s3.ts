import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { AwsClient } from "aws4fetch";
import { freePort } from "./free-port.ts";
import { builtEnvironment, programGroup } from "./programs.ts";
import { tempDir } from "./temp-dir.ts";
import { until } from "./until.ts";

const weed = fileURLToPath(new URL("../../.tools/seaweedfs/bin/weed", import.meta.url));

const roleArn = "arn:aws:iam::role/tenantry";
const allow = (statement) => ({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...statement }] });

/** SeaweedFS's own token service, with one role that may use the bucket. */
const tokenService = {
  sts: { tokenDuration: "1h", maxSessionLength: "12h", issuer: "test", signingKey: btoa("k".repeat(32)) },
  policies: [
    {
      name: "files",
      document: allow({ Action: ["s3:*"], Resource: ["arn:aws:s3:::tenantry", "arn:aws:s3:::tenantry/*"] }),
    },
  ],
  roles: [
    {
      roleName: "tenantry",
      roleArn,
      attachedPolicies: ["files"],
      trustPolicy: allow({ Principal: "*", Action: ["sts:AssumeRole"] }),
    },
  ],
};

/** Starts SeaweedFS on loopback with one bucket, and gives the settings that reach it. `assumeRole` needs `tokens`. */
export async function startS3({ tokens = false } = {}) {
  if (!existsSync(weed)) throw new Error('The tests need SeaweedFS. Run "npm run test:system", which installs it.');
  const folder = tempDir();
  const [accessKeyId, secretAccessKey, region] = ["test-access", "test-secret", "us-east-1"];
  const identities = [
    {
      name: "test",
      credentials: [{ accessKey: accessKeyId, secretKey: secretAccessKey }],
      actions: ["Admin", "Read", "Write", "List"],
    },
  ];
  writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
  if (tokens) writeFileSync(join(folder, "iam.json"), JSON.stringify(tokenService));
  const ports = {};
  for (const part of ["master", "volume", "filer", "s3"])
    for (const kind of ["port", "port.grpc"]) ports[`${part}.${kind}`] = await freePort();
  const flags = {
    ...ports,
    ip: "127.0.0.1",
    "ip.bind": "127.0.0.1",
    dir: folder,
    "s3.config": join(folder, "s3.json"),
    ...(tokens && { "s3.iam.config": join(folder, "iam.json") }),
    "s3.port.iceberg": 0,
    "master.telemetry": false,
    "master.volumeSizeLimitMB": 64,
    "volume.max": 20,
    "volume.minFreeSpace": 0,
  };
  const server = programGroup().start(
    [weed, "server", "-s3", ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)],
    { env: builtEnvironment(), cwd: folder },
  );

  const url = `http://127.0.0.1:${ports["s3.port"]}/tenantry`;
  const client = new AwsClient({ service: "s3", region, accessKeyId, secretAccessKey, retries: 0 });
  const put = (path) =>
    client.fetch(url + path, { method: "PUT" }).then(
      ({ ok }) => ok,
      () => false,
    );
  await until(() => put("")).catch(() => Promise.reject(new Error(server.output())));
  return { url, region, accessKeyId, secretAccessKey };
}

/** Temporary credentials, in the form that `aws sts assume-role` prints. */
export async function assumeRole({ url, ...keys }) {
  const body = new URLSearchParams({
    Action: "AssumeRole",
    Version: "2011-06-15",
    RoleArn: roleArn,
    RoleSessionName: "test",
  });
  const answer = await new AwsClient({ ...keys, service: "sts", retries: 0 }).fetch(new URL("/", url), {
    body: body.toString(),
    headers: { "content-type": "application/x-www-form-urlencoded" },
  });
  const xml = await answer.text();
  if (!answer.ok) throw new Error(xml);
  const fields = xml.matchAll(/<(AccessKeyId|SecretAccessKey|SessionToken|Expiration)>(.*?)</g);
  return { Credentials: Object.fromEntries([...fields].map(([, name, value]) => [name, value])) };
}

/** The variables that give a server this store. */
export const s3Environment = ({ url, accessKeyId, secretAccessKey }) => ({
  TENANTRY_S3_URL: url,
  TENANTRY_S3_ACCESS_KEY: accessKeyId,
  TENANTRY_S3_SECRET_KEY: secretAccessKey,
});
