import { createHash } from "node:crypto";
import { inspect } from "node:util";
import type { CheckedTool } from "../config/check.ts";
import { postCall } from "./http-tool.ts";
import { retryCall } from "./retry-call.ts";
import { toJson } from "./to-json.ts";
import { CLIENT_EFFECT, NO_VALUE, type Tool, textResult } from "./tool.ts";

/** `serverSecret` signs an HTTP tool that has no secret of its own. */
export function configTool(name: string, checked: CheckedTool, serverSecret: () => string[] = () => []): Tool {
  const { description, input, effect, timeoutMs, run, url, secret } = checked;
  const identity = JSON.stringify([description, input.jsonSchema, effect, String(url ?? run).replaceAll("\r\n", "\n")]);
  return {
    server: checked.client ? "client" : "app",
    name,
    description,
    inputSchema: input.jsonSchema,
    effect: checked.client ? CLIENT_EFFECT : effect,
    timeoutMs,
    url,
    credentials: checked.credentials,
    available: checked.available,
    approval: checked.approval,
    allowances: checked.allowances,
    fingerprint: createHash("sha256").update(identity).digest("hex"),
    parse: input.parse,
    run: async (value, call, bearer) =>
      url
        ? retryCall(checked, call.signal, () => postCall(url, secret ?? serverSecret(), name, value, call, bearer))
        : textResult(asText(await run?.(value, call))),
  };
}

/** The tool has had its effect by now. An error here would invite the model to call it again, so there is none. */
function asText(value: unknown): string {
  if (typeof value === "string") return value;
  try {
    return toJson(value) ?? NO_VALUE;
  } catch (error) {
    const reason = error instanceof Error ? error.message.split("\n")[0] : inspect(error);
    return `The tool finished, but its result cannot be shown as JSON: ${reason}`;
  }
}
