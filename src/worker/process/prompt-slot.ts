// A process starts with a placeholder for its prompt, and the model proxy fills that in. So one spare can serve any session of
// its agent, whomever the prompt names. test/system/speed.test.ts pins that the provider gets the same bytes.
import type { Agent } from "../../agents/agent.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";

const PLACEHOLDER = "[The prompt of this session goes here.]";

/** The agent as its process is to know it. A blank prompt stays, as the provider takes no empty block. */
export function withPlaceholder(agent: Agent): Agent {
  return agent.system?.trim() ? { ...agent, system: PLACEHOLDER } : agent;
}

export function withPrompt(request: ModelRequest, prompt: string): ModelRequest {
  const { body } = request;
  if (!Array.isArray(body?.system)) return request;
  const system = body.system.map((block) =>
    typeof block?.text === "string" && block.text.startsWith(PLACEHOLDER)
      ? { ...block, text: (prompt + block.text.slice(PLACEHOLDER.length)).trim().toWellFormed() }
      : block,
  );
  return { ...request, body: { ...body, system } };
}
