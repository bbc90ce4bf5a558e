// What holds the web tools to their domain lists.
import { type Agent, actingAgent, mayReach } from "../../agents/agent.ts";
import type { WebOptions, WebTools } from "../../config/web.ts";
import { permits } from "../../net/domains.ts";
import { hostOf } from "../../net/hosts.ts";
import type { CallRequest } from "../call-request.ts";

export function webLimits({ web }: Agent, tool: keyof WebTools): WebOptions[] {
  return web.flatMap((tools) => tools[tool] ?? []);
}

/** Why web_fetch may not go to a host. */
export function whyNoFetch(agent: Agent, host: string, port: number): string | undefined {
  if (!mayReach(agent, host, port)) return "that host is not in this agent's network";
  if (webLimits(agent, "web_fetch").every((lists) => permits(lists, host))) return undefined;
  return "this agent's domain lists do not permit that host (url_not_allowed)";
}

/**
 * Whether one of the `running` fetches could be redirected to this host, and may not go there. The CLI follows a redirect
 * by itself only if it adds or drops "www.", and leaves any other to a new call (see test/web-domains.test.ts).
 */
export function barsRedirect(agent: Agent, running: readonly CallRequest[], host: string, port: number): boolean {
  const bare = (name: string): string => name.replace(/^(www\.)+/, "");
  return running.some(({ input, subagent }) => {
    const from = URL.canParse(String(input.url)) && hostOf(new URL(String(input.url)));
    return from && bare(from) === bare(host) && whyNoFetch(actingAgent(agent, subagent), host, port) !== undefined;
  });
}
