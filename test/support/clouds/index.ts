// Stand-ins for the clouds, in front of a scripted model. They share no code with the adapters, and
// src/egress/providers/stand-ins.test.ts sends the makers' own packages through them.
import { defer } from "../cleanup.ts";
import { loopbackServer } from "../loopback.ts";
import { mantle, runtime } from "./bedrock.ts";
import { foundry } from "./foundry.ts";
import { Refused } from "./rules.ts";
import { vertex } from "./vertex.ts";

const CLOUDS = { bedrock: runtime, mantle, vertex, foundry };
export const clouds = Object.keys(CLOUDS) as (keyof typeof CLOUDS)[];

/**
 * Gives:
 * - `provider`: settings that reach it, as JSON, for the config or for a tenant
 * - `key`: an API key or token that it also takes, in place of `provider.credentials`
 * - `requests`: all that it was sent, and `refused`: why it refused each that broke one of its rules
 * - `tokens`: the access tokens that it has issued and still takes
 *
 * The model's own errors reach the client in the cloud's form. Unless `mayRefuse`, a refusal fails the test.
 */
export async function cloudBefore(name: keyof typeof CLOUDS, model: { url: string }, { mayRefuse = false } = {}) {
  const refused: string[] = [];
  const tokens = new Set<string>();
  const server = await loopbackServer(async (request, response) => {
    try {
      if (await cloud.issue?.(request, response)) return;
      const { path, betas, body } = cloud.read(request);
      const headers = {
        "anthropic-beta": betas.join(),
        "x-claude-code-request-class": request.headers["x-claude-code-request-class"] ?? "main",
      };
      const answer = await fetch(model.url + path, { method: "POST", headers, body: JSON.stringify(body) });
      if (!answer.ok) {
        const after = answer.headers.get("retry-after");
        if (after) response.setHeader("retry-after", after);
        return cloud.fail(response, answer.status, (await answer.json()).error.message);
      }
      await (cloud.answer ?? passOn)(answer, response);
    } catch (error) {
      if (!(error instanceof Refused)) return void response.destroy();
      refused.push(error.message);
      cloud.fail(response, error.status, error.message);
    }
  });
  const cloud = CLOUDS[name](server.url, tokens);
  defer(() => {
    if (!mayRefuse && refused.length > 0) throw new Error(`${name} refused: ${refused.join("\n")}`);
  });
  return { ...server, provider: cloud.provider, key: cloud.key, refused, tokens };
}

async function passOn(answer: Response, response) {
  response.writeHead(200, { "content-type": answer.headers.get("content-type") });
  for await (const chunk of answer.body) await new Promise((resolve) => response.write(chunk, resolve));
  response.end();
}
