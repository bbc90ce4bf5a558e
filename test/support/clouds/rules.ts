// What the clouds refuse of the Messages API. A cloud takes the betas that the CLI sends when it is pointed at it.
export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function refuseIf(broken: unknown, status: number, message: string): void {
  if (broken) throw new Refused(status, message);
}

export const MODELS = ["claude-sonnet-5-6", "claude-opus-5-5", "claude-haiku-4-5"];
export const COMMON_BETAS = [
  "claude-code-20250219",
  "interleaved-thinking-2025-05-14",
  "per-turn-control-2026-07-01",
  "thinking-token-count-2026-05-13",
  "thinking-display-updates-2026-08-18",
];
const FIELDS = [
  ...["model", "messages", "system", "tools", "tool_choice", "max_tokens", "stream", "metadata", "thinking"],
  ...["output_config", "stop_sequences", "temperature", "top_k", "top_p"],
];

export const betasOf = ({ headers }): string[] =>
  headers["anthropic-beta"]?.split(",").map((beta) => beta.trim()) ?? [];

export function checkBody(body, betas: string[], known: string[]): void {
  const unknown = betas.find((beta) => !known.includes(beta));
  refuseIf(unknown !== undefined, 400, `Unexpected value(s) \`${unknown}\` for the \`anthropic-beta\` header.`);
  const has = (name: string) => betas.some((beta) => beta.startsWith(name));
  const extra = [
    ...Object.keys(body).filter(
      (field) => !FIELDS.includes(field) && !(field === "context_management" && has("context-management")),
    ),
    body.thinking?.display === "updates" && !has("thinking-display-updates") && "thinking.display",
    body.messages.some((message) => message.output_config) && !has("per-turn-control") && "messages.output_config",
    body.tools?.some((tool) => tool.defer_loading) && !has("mid-conversation-tool-changes") && "tools.defer_loading",
  ].find(Boolean);
  refuseIf(extra, 400, `${extra}: Extra inputs are not permitted`);
}

export function sendJson(response, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** Answers a request to an OAuth 2.0 token endpoint. `problem` is why it gets no token, if it does not. */
export function sendToken(response, tokens: Set<string>, problem: string | false): true {
  const access_token = `token-${crypto.randomUUID()}`;
  if (!problem) tokens.add(access_token);
  if (problem) sendJson(response, 400, { error: "invalid_grant", error_description: problem });
  else sendJson(response, 200, { access_token, token_type: "Bearer", expires_in: 3599 });
  return true;
}
