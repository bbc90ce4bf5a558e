// Each cloud refuses the betas and fields that it does not know. What is left here is what the CLI itself sends when it
// is pointed at that cloud. test/system/cloud-dialects.test.ts compares the two.
import type { IncomingHttpHeaders } from "node:http";
import type { RequestBody } from "../conversation/messages.ts";

export interface Dialect {
  /** Unset for Anthropic's own. It is stored with a conversation. */
  name?: string;
  /** The largest request, in MB. */
  megabytes: number;
  /** Without it, every beta goes on. */
  betas?: readonly string[];
  /** Of `betas`, those that a model does not take here. */
  without?: readonly (readonly [model: RegExp, betas: readonly string[]])[];
  /** False where the provider cannot search the web, or the beta that it needs for that. */
  search?: false | string;
}

const INTERLEAVED = "interleaved-thinking-2025-05-14";
const CONTEXT = "context-management-2025-06-27";
const UPDATES = "thinking-display-updates-2026-08-18";
const SEARCH = "web-search-2025-03-05";
const THINKING = [UPDATES, "thinking-token-count-2026-05-13"];
const EVERYWHERE = [INTERLEAVED, "per-turn-control-2026-07-01", ...THINKING];
const IN_A_HEADER = [...EVERYWHERE, "claude-code-20250219", "effort-2025-11-24"];
const BEFORE_4_7 = [/claude-(3|[a-z]+-4(-[0-6])?(?!-?\d\b))\b/, THINKING] as const;
const HAIKU_4 = [/claude-haiku-4/, [INTERLEAVED]] as const;

export const DIALECTS = {
  anthropic: { megabytes: 32 },
  foundry: { name: "foundry", megabytes: 32, search: SEARCH },
  vertex: { name: "vertex", megabytes: 30, betas: IN_A_HEADER, without: [BEFORE_4_7, HAIKU_4], search: SEARCH },
  runtime: { name: "bedrock-runtime", megabytes: 20, betas: EVERYWHERE, without: [BEFORE_4_7, HAIKU_4], search: false },
  mantle: {
    name: "bedrock-mantle",
    megabytes: 20,
    betas: [...IN_A_HEADER, CONTEXT],
    without: [BEFORE_4_7],
    search: false,
  },
} satisfies Record<string, Dialect>;

interface Plain {
  headers: IncomingHttpHeaders;
  body: RequestBody;
  searches?: boolean;
}

export const betasIn = ({ headers }: Pick<Plain, "headers">): string[] =>
  String(headers["anthropic-beta"] ?? "").match(/[^,\s]+/g) ?? [];

/**
 * Takes out what the provider would refuse. It comes before a request is composed, so that what is on record is what
 * was sent, and so that a change of tools starts afresh where the beta for adding it at the end is gone.
 */
export function fit<Request extends Plain>(
  { name, betas: known, without = [], search }: Dialect,
  request: Request,
): Request {
  if (!name) return request;
  const { body } = request;
  const unfit = without.flatMap(([model, betas]) => (model.test(body.model) ? betas : []));
  const betas = betasIn(request).filter((beta) => (known?.includes(beta) ?? true) && !unfit.includes(beta));
  const sent = search && request.searches ? [...betas, search] : betas;
  const headers = { ...request.headers, "anthropic-beta": sent.join() || undefined };
  if (!known) return { ...request, headers };

  const { thinking, tools } = body;
  const changes = {
    ...(!betas.includes(CONTEXT) && { context_management: undefined }),
    ...(thinking?.display === "updates" &&
      !betas.includes(UPDATES) && { thinking: { ...thinking, display: undefined } }),
    ...(Array.isArray(tools) && {
      tools: tools.filter((tool) => !tool?.defer_loading && (search !== false || tool?.name !== "WebSearch")),
    }),
  };
  return { ...request, headers, body: { ...body, ...changes } };
}
