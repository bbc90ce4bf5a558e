import { query } from "@anthropic-ai/claude-agent-sdk";
import { scriptedModel } from "../../src/testing/scripted-model.ts";
import { defer } from "./cleanup.ts";
import { builtEnvironment } from "./programs.ts";
import { tempDir } from "./temp-dir.ts";

/** One turn of the SDK on a scripted model, with nothing of Tenantry around it. */
export async function bareQuery(script, { env = {}, cwd = tempDir(), ...options } = {}) {
  const model = await scriptedModel(script);
  defer(model.close);
  const turn = query({
    prompt: "Go.",
    options: {
      cwd,
      model: "claude-sonnet-5-6",
      settingSources: [],
      permissionMode: "default",
      env: {
        ...builtEnvironment(),
        ANTHROPIC_BASE_URL: model.url,
        ANTHROPIC_API_KEY: "scripted",
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        // Without this, the CLI refuses bypassPermissions to root.
        IS_SANDBOX: "1",
        ...env,
      },
      ...options,
    },
  });
  let result;
  for await (const message of turn) if (message.type === "result") result = message;
  return { cwd, model, result };
}
