import { generateKeyPairSync, verify } from "node:crypto";
import { betasOf, COMMON_BETAS, checkBody, MODELS, refuseIf, sendJson, sendToken } from "./rules.ts";

const [project, region, key] = ["acme-prod", "eu", "ya29.stand-in"];
const client_email = "agent@acme-prod.iam.gserviceaccount.com";
const STATUSES = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};
let pair;

export function vertex(url: string, tokens: Set<string>) {
  pair ??= generateKeyPairSync("rsa", { modulusLength: 2048 });
  const private_key = pair.privateKey.export({ type: "pkcs8", format: "pem" });
  const token_uri = `${url}/token`;
  return {
    key,
    provider: {
      type: "vertex",
      url: `${url}/v1`,
      region,
      credentials: { type: "service_account", project_id: project, client_email, private_key, token_uri },
    },
    issue: (request, response) =>
      request.url === "/token" &&
      sendToken(response, tokens, problemWith(new URLSearchParams(request.body), token_uri)),
    read(request) {
      const token = request.headers.authorization?.replace("Bearer ", "");
      refuseIf(token !== key && !tokens.has(token), 401, "Request had invalid authentication credentials.");
      refuseIf(request.headers["x-api-key"], 400, "It was sent a key that is for another provider.");
      refuseIf(
        Buffer.byteLength(request.body) > 30 * 2 ** 20,
        400,
        "Request payload size exceeds the limit: 31457280 bytes.",
      );
      const models = `/v1/projects/${project}/locations/${region}/publishers/anthropic/models/`;
      const [id, method] = request.url.startsWith(models) ? request.url.slice(models.length).split(":") : [];
      const { anthropic_version, ...body } = JSON.parse(request.body);
      const counts = id === "count-tokens";
      refuseIf(method !== (body.stream ? "streamRawPredict" : "rawPredict"), 404, "The requested URL was not found.");
      refuseIf(
        !["vertex-2023-10-16", "2026-10-21"].includes(anthropic_version),
        400,
        "anthropic_version: Field required",
      );
      refuseIf(!counts && "model" in body, 400, "model: Extra inputs are not permitted");
      const model = (counts ? body.model : id).replace(/@\d{8}$/, "");
      refuseIf(
        !MODELS.includes(model),
        404,
        "Publisher Model was not found or your project does not have access to it.",
      );
      const betas = betasOf(request);
      checkBody(body, betas, [...COMMON_BETAS, "effort-2025-11-24", "web-search-2025-03-05"]);
      return { path: counts ? "/v1/messages/count_tokens" : "/v1/messages", betas, body: { ...body, model } };
    },
    fail(response, status: number, message: string) {
      const code = status === 529 ? 503 : status;
      const body = { error: { code, message, status: STATUSES[code] ?? "INTERNAL" } };
      sendJson(response, code, response.req.url.endsWith("streamRawPredict") ? [body] : body);
    },
  };
}

function problemWith(form: URLSearchParams, audience: string): string | false {
  if (form.get("grant_type") !== "urn:ietf:params:oauth:grant-type:jwt-bearer") return "Unsupported grant type.";
  const [header, payload, signature] = form.get("assertion").split(".");
  if (!verify("RSA-SHA256", Buffer.from(`${header}.${payload}`), pair.publicKey, Buffer.from(signature, "base64url")))
    return "Invalid JWT Signature.";
  const { iss, aud, scope, iat, exp } = JSON.parse(Buffer.from(payload, "base64url").toString());
  if (iss !== client_email) return "Invalid grant: account not found";
  if (aud !== audience && aud !== "https://oauth2.googleapis.com/token") return "Invalid JWT: Failed audience check.";
  if (scope !== "https://www.googleapis.com/auth/cloud-platform") return "Invalid OAuth scope.";
  return (
    !(exp - iat <= 3600 && Math.abs(iat - Date.now() / 1000) < 300) && "Invalid JWT: Token must be a short-lived token."
  );
}
