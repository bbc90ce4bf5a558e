// The stand-ins are only as good as their likeness to the clouds, so they must take what the makers' packages write.
import { AnthropicBedrock, AnthropicBedrockMantle } from "@anthropic-ai/bedrock-sdk";
import { AnthropicFoundry } from "@anthropic-ai/foundry-sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { describe, expect, test } from "vitest";
import { cloudBefore, clouds, defer } from "../../../test/support/index.ts";
import { scriptedModel } from "../../testing/scripted-model.ts";

/** Each is given its credentials and its URL, so none looks for the host's. */
const CLIENTS = {
  bedrock: ({ provider: { url, region, credentials } }, wrong) =>
    new AnthropicBedrock({
      baseURL: url,
      awsRegion: region,
      apiKey: null,
      awsAccessKey: credentials.accessKeyId,
      awsSecretKey: wrong ?? credentials.secretAccessKey,
      awsSessionToken: credentials.sessionToken,
    }),
  mantle: ({ provider: { url, region, credentials } }, wrong) =>
    new AnthropicBedrockMantle({
      baseURL: url,
      awsRegion: region,
      apiKey: null,
      awsAccessKey: credentials.accessKeyId,
      awsSecretAccessKey: wrong ?? credentials.secretAccessKey,
      awsSessionToken: credentials.sessionToken,
    }),
  vertex: ({ provider: { url, region, credentials }, key }, wrong) =>
    new AnthropicVertex({
      baseURL: url,
      region,
      projectId: credentials.project_id,
      authClient: { getRequestHeaders: async () => new Headers({ authorization: `Bearer ${wrong ?? key}` }) },
    }),
  foundry: ({ provider: { url }, key }, wrong) =>
    new AnthropicFoundry({ baseURL: url, resource: null, apiKey: wrong ?? key }),
};
const IDS = {
  bedrock: "eu.anthropic.claude-sonnet-5-6-v1:0",
  mantle: "anthropic.claude-sonnet-5-6",
  vertex: "claude-sonnet-5-6",
  foundry: "prod-claude-sonnet-5-6",
};

describe.each(clouds)("the stand-in for %s", (name) => {
  const ask = { model: IDS[name], max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };
  async function open(script, wrong?: string) {
    const model = await scriptedModel(script);
    defer(model.close);
    const cloud = await cloudBefore(name, model, { mayRefuse: true });
    return CLIENTS[name](cloud, wrong);
  }

  test("answers the maker's package: whole, streamed, with a count, and with an error in mid-stream", async () => {
    const client = await open([
      "Whole.",
      "Grüße.",
      { text: "Half", streamError: { type: "rate_limit_error", message: "Slow down." } },
    ]);
    expect((await client.messages.create(ask)).content.at(-1).text).toBe("Whole.");
    const betas = ["interleaved-thinking-2025-05-14"];
    expect(await client.beta.messages.stream({ ...ask, betas }).finalText()).toBe("Grüße.");
    const counted = { model: ask.model.replace("eu.", ""), messages: ask.messages };
    expect((await client.messages.countTokens(counted)).input_tokens).toBeGreaterThan(0);
    await expect(client.messages.stream(ask).finalText()).rejects.toThrow("Slow down.");
  });

  test("refuses a wrong secret, and a model, beta or field that it does not know", async () => {
    await expect((await open([], "wrong")).messages.create(ask)).rejects.toThrow(/^40[13]/);
    const client = await open([]);
    await expect(client.messages.create({ ...ask, model: "other" })).rejects.toThrow(/model|deployment/i);
    await expect(client.beta.messages.create({ ...ask, betas: ["other-2026-01-01"] })).rejects.toThrow(
      "Unexpected value",
    );
    await expect(client.messages.create({ ...ask, context_management: {} })).rejects.toThrow("Extra inputs");
  });
});
