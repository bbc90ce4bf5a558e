import { PassThrough } from "node:stream";
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import { cliEnvironment, folder, later, MODEL, SYSTEM } from "../rig.ts";

/** A plain `query()` with the same prompt and tools: no sandbox, no database, and its transcript on local disk. */
export function startBare(model) {
  const [env, cwd] = [cliEnvironment(model), folder()];
  const lookup = tool("lookup", "Look up an order.", { order: z.string() }, async () => ({
    content: [{ type: "text", text: "Shipped." }],
  }));
  return {
    open(resume?: string) {
      const prompt = new PassThrough({ objectMode: true });
      const options = {
        env,
        cwd,
        resume,
        model: MODEL,
        systemPrompt: SYSTEM,
        tools: ["Bash"],
        settingSources: [],
        permissionMode: "default",
      };
      const mcpServers = { app: createSdkMcpServer({ name: "app", tools: [lookup], alwaysLoad: true }) };
      const messages = query({
        prompt,
        options: {
          ...options,
          mcpServers,
          canUseTool: async (_, updatedInput) => ({ behavior: "allow", updatedInput }),
        },
      });
      const session = {
        id: resume,
        async say(content) {
          prompt.write({ type: "user", parent_tool_use_id: null, message: { role: "user", content } });
          for (;;) {
            const { value: message } = await messages.next();
            if (message.type !== "result") continue;
            if (message.is_error) throw new Error(message.result);
            session.id = message.session_id;
            return;
          }
        },
        async close() {
          prompt.end();
          for await (const _ of messages);
        },
      };
      later(() => messages.close());
      return session;
    },
  };
}
