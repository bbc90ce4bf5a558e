import type { Checked } from "../../config/providers.ts";
import { bodyJson } from "../conversation/messages.ts";
import { DIALECTS } from "./dialects.ts";
import { type Adapter, keyIn } from "./provider.ts";

/** For an endpoint that takes the Messages API as it is, under its own id for the model. */
export function messagesAt(url: string): Pick<Adapter, "url" | "write"> {
  return {
    url,
    write: ({ path, headers, body }, model) => ({
      url: url + path,
      headers,
      body: Buffer.from(bodyJson(body, { model })),
    }),
  };
}

export function anthropic({ url = "https://api.anthropic.com", key }: Checked<"anthropic">): Adapter {
  return {
    ...messagesAt(url),
    system: "anthropic",
    dialect: DIALECTS.anthropic,
    defaultId: (model) => model,
    isRegional: () => false,
    authorize: () => keyIn("x-api-key", key),
  };
}
