import { crc32 } from "node:zlib";
import { createParser } from "eventsource-parser";
import { betasOf, COMMON_BETAS, checkBody, MODELS, refuseIf, sendJson } from "./rules.ts";
import { checkSignature } from "./sigv4.ts";

const region = "eu-central-1";
const key = "bedrock-api-key-c2VjcmV0";
const credentials = {
  accessKeyId: "ASIASTANDIN",
  secretAccessKey: "stand-in/secret+key",
  sessionToken: "stand-in/session+token==",
};
const EXCEPTIONS = {
  400: [400, "ValidationException"],
  403: [403, "AccessDeniedException"],
  404: [404, "ResourceNotFoundException"],
  413: [413, "ValidationException"],
  429: [429, "ThrottlingException"],
  500: [424, "ModelErrorException"],
  529: [503, "ServiceUnavailableException"],
};
const IN_A_STREAM = { rate_limit_error: "throttlingException", overloaded_error: "serviceUnavailableException" };

function admit(request, service: string, body, betas: string[], known: string[]): void {
  if (request.headers.authorization !== `Bearer ${key}`) checkSignature(request, credentials, region, service);
  refuseIf(request.headers["x-api-key"], 400, "It was sent a key that is for another provider.");
  refuseIf(Buffer.byteLength(request.body) > 20 * 2 ** 20, 413, "The request is too large.");
  checkBody(body, betas, known);
  refuseIf(
    body.tools?.some(({ type }) => type?.startsWith("web_search")),
    400,
    "tools: web_search is not supported.",
  );
}

/** The Messages endpoint. */
export const mantle = (url: string) => ({
  key,
  provider: { type: "bedrock", endpoint: "mantle", url: `${url}/anthropic`, region, credentials },
  read(request) {
    const [, path] = /^\/anthropic(\/v1\/messages(\/count_tokens)?)(\?beta=true)?$/.exec(request.url) ?? [];
    refuseIf(!path, 404, "Not found.");
    const [body, betas] = [JSON.parse(request.body), betasOf(request)];
    admit(request, "bedrock-mantle", body, betas, [
      ...COMMON_BETAS,
      "effort-2025-11-24",
      "context-management-2025-06-27",
    ]);
    refuseIf(!request.headers["anthropic-version"], 400, "anthropic-version: header is required");
    const model = MODELS.find((name) => body.model === `anthropic.${name}`);
    refuseIf(!model, 404, `The model '${body.model}' does not exist.`);
    return { path, betas, body: { ...body, model } };
  },
  fail: (response, status: number, message: string) =>
    sendJson(response, status, {
      type: "error",
      error: { type: status === 403 ? "permission_error" : "api_error", message },
    }),
});

/** InvokeModel. */
export const runtime = (url: string) => ({
  key,
  provider: {
    type: "bedrock",
    url,
    region,
    credentials,
    models: Object.fromEntries(MODELS.map((name) => [name, `eu.anthropic.${name}-v1:0`])),
  },
  read(request) {
    const [, id, action] =
      /^\/model\/([^/]+)\/(invoke|invoke-with-response-stream|count-tokens)$/.exec(request.url) ?? [];
    refuseIf(!id, 200, "com.amazon.coral.service#UnknownOperationException");
    const counts = action === "count-tokens";
    const given = JSON.parse(request.body);
    const {
      anthropic_version,
      anthropic_beta: betas = [],
      ...body
    } = counts ? JSON.parse(Buffer.from(given.input.invokeModel.body, "base64").toString()) : given;
    admit(request, "bedrock", body, betas, COMMON_BETAS);
    refuseIf(!["bedrock-2023-05-31", "2026-10-21"].includes(anthropic_version), 400, "Invalid API version.");
    refuseIf("model" in body || "stream" in body, 400, "Malformed input request: extraneous key is not permitted.");
    refuseIf(!(body.max_tokens > (body.thinking?.budget_tokens ?? 0)), 400, "max_tokens: Field required");
    const [, profile, model] = /(?:^|\/)(eu\.|global\.)?anthropic\.(.*)-v1:0$/.exec(decodeURIComponent(id)) ?? [];
    refuseIf(!MODELS.includes(model), 400, "The provided model identifier is invalid.");
    refuseIf(counts && profile, 400, "The provided model doesn't support counting tokens.");
    refuseIf(!counts && !profile, 400, "Retry your request with the ID or ARN of an inference profile.");
    return {
      path: counts ? "/v1/messages/count_tokens" : "/v1/messages",
      betas,
      body: { ...body, model, stream: action.endsWith("stream") },
    };
  },
  fail(response, status: number, message: string) {
    if (status === 200) return sendJson(response, 200, { Output: { __type: message }, Version: "1.0" });
    const [code, name] = EXCEPTIONS[status === 401 ? 403 : status];
    sendJson(
      response,
      code,
      { message },
      { "x-amzn-errortype": `${name}:http://internal.amazon.com/coral/com.amazon.bedrock/` },
    );
  },
  async answer(answer: Response, response) {
    if (answer.url.endsWith("count_tokens"))
      return sendJson(response, 200, { inputTokens: (await answer.json()).input_tokens });
    if (answer.headers.get("content-type") !== "text/event-stream") return sendJson(response, 200, await answer.json());
    response.writeHead(200, { "content-type": "application/vnd.amazon.eventstream" });
    const frames = [];
    const parser = createParser({ onEvent: ({ data }) => frames.push(frameOf(data)) });
    for await (const text of answer.body.pipeThrough(new TextDecoderStream())) {
      parser.feed(text);
      // In two parts, as a network may cut a frame anywhere.
      const bytes = Buffer.concat(frames.splice(0));
      for (const part of [bytes.subarray(0, 7), bytes.subarray(7)])
        await new Promise((resolve) => response.write(part, resolve));
    }
    response.end();
  },
});

export function frameOf(data: string): Buffer {
  const { error } = JSON.parse(data);
  const [named, payload] = error
    ? [
        { ":message-type": "exception", ":exception-type": IN_A_STREAM[error.type] ?? "modelStreamErrorException" },
        { message: error.message },
      ]
    : [
        { ":message-type": "event", ":event-type": "chunk" },
        { bytes: Buffer.from(data).toString("base64"), p: "abcdef" },
      ];
  const headers = Buffer.concat(
    Object.entries({ ...named, ":content-type": "application/json" }).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  return summed(summed(uint32(16 + headers.length + body.length), uint32(headers.length)), headers, body);
}

const summed = (...parts: Buffer[]) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
