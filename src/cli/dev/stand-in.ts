// Takes the model's place while there is no model key, so that tools, rules and approvals can be tried by hand.
import type { Reply } from "../../testing/reply.ts";
import type { ModelRequest } from "../../testing/request.ts";
import { type ScriptedModel, scriptedModel } from "../../testing/scripted-model.ts";
import { shortName } from "../../testing/tool-names.ts";

export async function startStandIn(): Promise<ScriptedModel> {
  const model = await scriptedModel((request) => {
    model.requests.length = 0; // It may run for days, and nothing reads these.
    return standInReply(request);
  });
  return model;
}

export function standInReply({ prompt, results, tools }: Pick<ModelRequest, "prompt" | "results" | "tools">): Reply {
  const last = results.at(-1);
  if (last) return `${last.tool} ${last.isError ? "failed" : "gave"}: ${last.text}`;
  const names = tools.map(shortName);
  const [, word, json] = /^\s*([\w.-]+)\s*(\{.*)?$/s.exec(prompt) ?? [];
  const tool = names.find((name) => name === word) ?? names.find((name) => name.toLowerCase() === word?.toLowerCase());
  if (!tool && json && names.length > 0)
    return `This session has no tool ${word}. If the tool has "available", check the tenant's variables.\n\nThe tools are: ${names.join(", ")}.`;
  if (!tool) {
    const how = `To call a tool, send its name and its input, as in: ${names[0]} {"key": "value"}\n\nThe tools are: ${names.join(", ")}.`;
    return `No model is answering, because TENANTRY_MODEL_KEY is not set. ${names.length > 0 ? how : "This agent has no tools to try."}`;
  }
  try {
    return { calls: [{ tool, input: JSON.parse(json ?? "{}") }] };
  } catch (error) {
    return `The input of ${tool} is not JSON: ${(error as Error).message}. Put straight double quotes around keys and texts.`;
  }
}
