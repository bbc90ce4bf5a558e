// Doctor's check of one provider. Counting tokens costs nothing, and tries the address, the key and the model's id.
import { modelsOf } from "../agents/agent.ts";
import { configAgents } from "../agents/config-agents.ts";
import type { CheckedConfig } from "../config/check.ts";
import { split } from "../egress/conversation/messages.ts";
import { forward, prepare } from "../egress/forward.ts";
import { DIALECTS } from "../egress/providers/dialects.ts";
import type { Provider } from "../egress/providers/provider.ts";
import type { Finding } from "./checks.ts";

const PATIENCE_MS = 15_000;
const PROFILES = "Counting does not try an id's prefix, such as eu. or global.; --live does.";
const COUNT = { path: "/v1/messages/count_tokens", headers: { "anthropic-version": "2023-06-01" } };

/** The models that the config names, and a sentence on the agents whose model only a session can tell. */
export function modelsIn(config: CheckedConfig): { models: string[]; untried: string | undefined } {
  const agents = [...configAgents(config).values()];
  const computed = agents.filter(({ model }) => !model).map(({ id }) => id);
  return {
    models: [...new Set(agents.flatMap(modelsOf))],
    untried:
      computed.length > 0
        ? `The model of ${computed.join(", ")} is computed. Name one to try with --model.`
        : undefined,
  };
}

/** `servesAll`: any agent may run on it, so a model that it has no id for is a fault. */
export async function checkProvider(provider: Provider, config: CheckedConfig, servesAll: boolean): Promise<Finding> {
  const { url, keyName, nameOf } = provider;
  const { models: named, untried } = modelsIn(config);
  // A function may give any model that the provider has an id for.
  const models = [...new Set([...named, ...(untried ? provider.listedModels : [])])];
  if (models.length === 0) return ["warning", untried ?? `The config names no model, so ${url} was not tried.`];
  const warnings = [];
  for (const model of models) {
    const written = prepare(provider, COUNT, split({ model, messages: [{ role: "user", content: "Hello." }] }));
    if ("answer" in written) {
      if (servesAll) return ["failed", String(written.failure?.message)];
      warnings.push(written.failure?.message);
      continue;
    }
    const { failure } = await forward(provider, written, AbortSignal.timeout(PATIENCE_MS));
    if (!failure) continue;
    const { status } = failure;
    const message = [failure.message, failure.detail].filter(Boolean).join("\n");
    // Credentials that could not be had name their own setting.
    if (!status)
      return [
        "failed",
        message.includes(nameOf("credentials"))
          ? message
          : `${url} cannot be reached. ${message} Check ${nameOf("url")}.`,
      ];
    if (status < 400) return ["failed", message];
    // A role that may run a model on Bedrock need not be one that may count.
    if (/bedrock(-mantle)?:CountTokens|support counting tokens/.test(message))
      warnings.push(`${url} accepts ${keyName}, but counts no tokens for ${model}. Try it with --live.`);
    else if (status === 401 || status === 403) return ["failed", `${url} refused the key. ${message}`];
    else warnings.push(`${url} could not count tokens for ${model}. Check the model's id. ${message}`);
  }
  const searches =
    provider.dialect.search === false
      ? Object.entries(config.agents).filter(([, { builtins }]) => builtins.web_search)
      : [];
  if (searches.length > 0)
    warnings.push(`It cannot search the web, so ${searches.map(([id]) => id).join(", ")} will go without web_search.`);
  const known = warnings.length === 0 && `${url} knows ${models.join(", ")}`;
  return [
    known ? "ok" : "warning",
    [known, ...warnings, untried, provider.dialect === DIALECTS.runtime && PROFILES].filter(Boolean).join("\n"),
  ];
}
