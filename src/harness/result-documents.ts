// MCP has no block for a document, and the CLI makes a file of a binary resource. What a hook gives in a result's place goes
// to the model as it is, though (see test/result-documents.test.ts).
import type { HookCallbackMatcher } from "@anthropic-ai/claude-agent-sdk";
import type { ResultBlock } from "../db/tables/calls.ts";
import type { Host } from "./host.ts";

/** Gives `run` for the tool servers, and the PostToolUse hook that puts back the documents that they leave out. */
export function withDocuments(run: Host["run"]): { run: Host["run"]; hook: HookCallbackMatcher } {
  const whole = new Map<string, ResultBlock[]>();
  return {
    async run(toolUseId) {
      const result = await run(toolUseId);
      if (result.content.some(({ type }) => type === "document")) whole.set(toolUseId, result.content);
      return result;
    },
    hook: {
      matcher: "^mcp__client",
      hooks: [
        async (_, toolUseId = "") => {
          const updatedToolOutput = whole.get(toolUseId);
          whole.delete(toolUseId);
          return updatedToolOutput ? { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } } : {};
        },
      ],
    },
  };
}
