// The agent and the conversation that `tenantry doctor --live` tries. None of the user's own tools or prompts is used.
import { setTimeout as sleep } from "node:timers/promises";
import type Anthropic from "@anthropic-ai/sdk";
import type { AgentConfig, ToolConfig } from "../../config/define.ts";
import { addUser, connect, type Endpoint } from "../../testing/client.ts";
import { eventsAfter, say, type Turn, toTurn, waitingIn } from "../../testing/turn.ts";
import type { Finding } from "../checks.ts";
import type { Sent } from "./relay.ts";

const POLL_MS = 50;
/** Some models cache no prompt of under 4,096 tokens. */
const STOCK = Array.from({ length: 450 }, (_, n) => `Item ${n}: aisle ${(n * 7) % 40}, shelf ${(n * 3) % 11}.`);

const tool = (description: string, approval?: ToolConfig["approval"]): ToolConfig<object> => ({
  description,
  input: { type: "object", properties: { item: { type: "integer" } }, required: ["item"] },
  approval,
  run: () => "Done.",
});

export function trialAgent(model: string): AgentConfig {
  return {
    model,
    system: `You run a warehouse. Answer in one sentence.\n\n${STOCK.join("\n")}`,
    tools: {
      count: tool("Counts an item's stock."),
      reserve: tool("Reserves an item.", {}),
      label: tool("Prints an item's label."),
    },
    sleepAfter: "0s",
  };
}

/** The steps of one session on a server whose only agent is "trial", in order. Each throws if its turn fails. */
export async function trialSteps(
  server: Endpoint,
  sent: readonly Sent[],
): Promise<Record<string, () => Promise<Finding>>> {
  const { client } = await addUser(server);
  const operator = connect(server.url, server.operatorKey);
  const { id } = await client.beta.sessions.create({ agent: "trial", environment_id: "default" });
  return {
    async turn() {
      const question = "Think it through, with no tool: what is the product of the aisles of items 17, 123 and 301?";
      ended(toTurn(await say(client, id, question)));
      return ["ok", "the model answered"];
    },
    async approval() {
      const order = "Call count, reserve and label for item 17: all three at once, in that order, in one response.";
      let turn = toTurn(await say(client, id, order));
      const waited = waitingIn(turn.events);
      const calls = sent.at(-1)?.response?.content?.filter(({ name }) => name) ?? [];
      for (let call = waited; call; call = waitingIn(turn.events)) {
        await asleep(operator);
        const allow = (): Promise<unknown> => client.post(`/v1/approvals/${call}`, { body: { result: "allow" } });
        turn = toTurn(await eventsAfter(client, id, allow));
      }
      ended(turn);
      if (!waited) return ["warning", "The model did not call the tool that waits, so no pause was tried. Run again."];
      return calls.slice(1, -1).some(({ name }) => name === "mcp__app__reserve")
        ? ["ok", "a call in the middle of a batch waited with no process, and the turn went on"]
        : ["warning", "A call waited and the turn went on, but the model did not put it inside a batch. Run again."];
    },
    async wake() {
      await asleep(operator);
      ended(toTurn(await say(client, id, "Which item did you reserve? Use no tool.")));
      return ["ok", "the session woke in a new process, and the model answered"];
    },
  };
}

function ended({ stopReason, error }: Turn): void {
  if (stopReason !== "end_turn") throw new Error(error ?? `The turn stopped with "${stopReason}". Run again.`);
}

async function asleep(operator: Anthropic): Promise<void> {
  while (!/^tenantry_sessions_live 0$/m.test(await operator.get<string>("/metrics"))) await sleep(POLL_MS);
}
