import { betasOf, COMMON_BETAS, checkBody, MODELS, refuseIf, sendJson, sendToken } from "./rules.ts";

const key = "foundry-stand-in-key";
const application = { tenantId: "acme.onmicrosoft.com", clientId: "0000-1111", clientSecret: "Entra~stand.in+secret" };
const BETAS = [
  ...[...COMMON_BETAS, "effort-2025-11-24", "context-management-2025-06-27", "web-search-2025-03-05"],
  ...["mid-conversation-tool-changes-2026-07-01", "inline-tools-2026-09-15"],
];
const CODES = { 404: "DeploymentNotFound", 429: "RateLimitReached" };

export const foundry = (url: string, tokens: Set<string>) => ({
  key,
  provider: {
    type: "foundry",
    url: `${url}/anthropic/`,
    credentials: { ...application, authorityHost: url },
    models: Object.fromEntries(MODELS.map((name) => [name, `prod-${name}`])),
  },
  issue(request, response) {
    if (request.url !== `/${application.tenantId}/oauth2/v2.0/token`) return false;
    const { grant_type, client_id, client_secret, scope } = Object.fromEntries(new URLSearchParams(request.body));
    const sound =
      grant_type === "client_credentials" &&
      client_id === application.clientId &&
      scope === "https://ai.azure.com/.default";
    return sendToken(
      response,
      tokens,
      sound
        ? client_secret !== application.clientSecret && `AADSTS7000215: Invalid client secret ${client_secret}`
        : "AADSTS900144",
    );
  },
  read(request) {
    const { authorization, "x-api-key": given, "anthropic-version": version } = request.headers;
    refuseIf(
      given ? given !== key : !tokens.has(authorization?.replace("Bearer ", "")),
      401,
      "Access denied due to invalid subscription key or wrong API endpoint.",
    );
    const [, path] = /^\/anthropic(\/v1\/messages(\/count_tokens)?)(\?beta=true)?$/.exec(request.url) ?? [];
    refuseIf(!path, 404, "Resource not found");
    refuseIf(!version, 400, "anthropic-version: header is required");
    const [body, betas] = [JSON.parse(request.body), betasOf(request)];
    const model = MODELS.find((name) => body.model === `prod-${name}`);
    refuseIf(!model, 404, "The API deployment for this resource does not exist.");
    checkBody(body, betas, BETAS);
    return { path, betas, body: { ...body, model } };
  },
  fail: (response, status: number, message: string) =>
    sendJson(response, status, { error: { code: CODES[status] ?? String(status), message } }),
});
