// What each cloud takes is known best to the CLI, which can talk to them itself. An upgrade that changes it fails here.
import { join } from "node:path";
import { expect, test } from "vitest";
import { betasIn, DIALECTS, fit } from "../../src/egress/providers/dialects.ts";
import { runProgram } from "../support/command.ts";
import { root } from "../support/docs.ts";
import { tempDir } from "../support/index.ts";

/** All of a request that a cloud may refuse. */
const shapeOf = ({ headers, body }) => ({
  betas: (body.anthropic_beta ?? betasIn({ headers }))
    .filter((beta) => !/^(claude-code|web-search)-/.test(beta))
    .sort(),
  fields: Object.keys(JSON.parse(JSON.stringify(body)))
    .filter((name) => !/^(model|stream|anthropic_\w+)$/.test(name))
    .sort(),
  thinking: body.thinking,
  tools: body.tools.map(({ name }) => name),
  roles: body.messages.map(({ role }) => role),
});

test.each(["claude-sonnet-5-6", "claude-haiku-4-5"])(
  "a request for %s is fitted to each cloud as the CLI writes it for that cloud",
  async (model) => {
    // With no network and an empty home, and told not to sign in, it has no credentials to find.
    const confined = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"];
    const { out } = await runProgram([
      ...confined,
      process.execPath,
      join(root, "test/support/clouds/first-requests.mjs"),
      model,
      tempDir(),
    ]);
    const { anthropic, ...clouds } = JSON.parse(out);
    expect(Object.keys(clouds)).toHaveLength(4);
    for (const [name, request] of Object.entries(clouds))
      expect(shapeOf(fit(DIALECTS[name], anthropic)), name).toEqual(shapeOf(request));
  },
);
