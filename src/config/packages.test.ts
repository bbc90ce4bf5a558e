import { expect, test } from "vitest";
import { configAgents } from "../agents/config-agents.ts";
import { objectionsTo } from "../sandbox/check-agents.ts";
import { checkConfig } from "./check.ts";
import { packageList } from "./package-specs.ts";

const usable = {
  pip: ["pandas", "SQLAlchemy==2.0.30", "uvicorn[standard] >=0.2, <1", 'tomli; python_version < "3.11"', "a~=1.*"],
  npm: ["express@4.18.0", "@scope/name@^1 || >=3", "left-pad@latest", "JSONStream"],
  apt: ["g++", "libc6:amd64=2.36-9+deb12u1"],
  cargo: ["hyperfine@1.18.0"],
  gem: ["rails:7.1.0"],
  go: ["golang.org/x/tools/cmd/goimports@latest"],
};
const unusable = {
  pip: ["git+https://example.com/a", "a @ https://example.com/a.whl", "a --pre", "pandas numpy"],
  npm: ["user/repo", "a@github:user/repo", "a@..", "a@file:x", "a@npm:b"],
};

test.each(Object.entries(usable))("a package of %s is a name with a version, and nothing else", (kind, specs) => {
  const list = packageList(kind);
  expect(list.parse(specs.map((spec) => `\uFEFF ${spec}\r\n`))).toEqual(specs);
  for (const spec of [
    "",
    "-e",
    "--index-url=x",
    "./a",
    "/a",
    "a\nb",
    "$(id)",
    "a".repeat(201),
    ...(unusable[kind] ?? []),
  ])
    expect(list.safeParse([spec]).error?.message, spec).toContain("is not a package's name");
  expect(list.safeParse(Array(201).fill("a")).error?.message).toContain("200 packages at most");
});

const withRegistries = (registries) => checkConfig({ agents: {}, registries }).registries;

test("PyPI's host for files comes with it", () => {
  expect(withRegistries({ pip: "https://PyPI.org/simple" }).pip.servers.map(({ host }) => host)).toEqual([
    "pypi.org",
    "files.pythonhosted.org",
  ]);
});

test.each([
  [{ pip: "https://me:hunter2@mirror.example/simple" }, "registries.pip has a login"],
  [{ npm: { url: "https://mirror.example", files: ["https://cdn.example/?key=hunter2"] } }, "npm.files[0] has a login"],
  [{ pip: "mirror.example" }, "registries.pip is not an http or https URL"],
  [{ npm: "http://localhost:4873" }, "Use 127.0.0.1"],
  [{ npm: "https://10.0.0.1" }, "Use the host's name"],
  [{ ca: "./hunter2.pem" }, "registries.ca is not a certificate"],
])("the registries %j are refused, without repeating a secret", (registries, message) => {
  expect(() => withRegistries(registries)).toThrow(message);
  expect(() => withRegistries(registries)).not.toThrow("hunter2");
});

test.each([
  [{ packages: { npm: ["a"] } }, "bubblewrap", /no registry for npm.*registries\.npm/],
  [{ packages: { pip: ["a"] }, builtins: {} }, "bubblewrap", /no shell/],
  [{ packages: { pip: ["a"] } }, "none", /Packages need the sandbox/],
])("a server does not start with the agent %j under the sandbox %s", (agent, level, message) => {
  const config = checkConfig({
    agents: { a: { model: "claude-sonnet-5-6", builtins: { bash: "ask" }, ...agent } },
    registries: { pip: "https://mirror.example/simple" },
  });
  expect(objectionsTo(configAgents(config).values(), config, { level })).toEqual([expect.stringMatching(message)]);
});
