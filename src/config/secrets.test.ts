import { expect, test } from "vitest";
import { secretName, secrets } from "./secrets.ts";

const accepts = (names: string) => names.split(" ").filter((name) => secretName.safeParse(name).success);

test("names that people give their keys are taken, and those that steer a program are not", () => {
  const usual = "GITHUB_TOKEN ANTHROPIC_ADMIN_KEY NODE_AUTH_TOKEN LD_SDK_KEY PYTHON_REPO_TOKEN PROXY_KEY api_key";
  expect(accepts(usual).join(" ")).toBe(usual);
  expect(accepts("PATH LD_PRELOAD NODE_OPTIONS BASH_ENV IFS UID PYTHONPATH https_proxy SSL_CERT_FILE")).toEqual([]);
  expect(accepts("ANTHROPIC_BASE_URL CLAUDE_ENV_FILE REQUESTS_CA_BUNDLE 1KEY A-B A=B $(id) KEY\nPATH")).toEqual([]);
});

test("a mistake in the config names its place, and never the value", () => {
  const { error } = secrets.safeParse({
    PATH: { value: "made-up-4471", hosts: ["a.test"] },
    UNSET: { value: undefined, hosts: ["https://a.test/"], in: [] },
    LONG: { value: "made-up-4471".repeat(1000), hosts: [] },
  });
  expect(error.issues.map(({ path, message }) => `${path.join(".")} ${message.split(".")[0]}`)).toEqual([
    "PATH is a name that steers the shell or its programs",
    "UNSET.value is missing",
    "UNSET.hosts.0 is not a host",
    "UNSET.in is empty",
    "LONG.value is over the limit of 8192 bytes",
    "LONG.hosts is empty",
  ]);
  expect(error.message).not.toContain("4471");
});
