import type { CheckedProvider } from "../../config/providers.ts";
import { tooLarge } from "../failure.ts";
import { anthropic } from "./anthropic.ts";
import { bedrock } from "./bedrock.ts";
import { foundry } from "./foundry.ts";
import type { Adapter, Origin, Provider } from "./provider.ts";
import { vertex } from "./vertex.ts";

const REGIONAL_FACTOR = 1.1;

/** Reaches nothing until a request is sent. */
export function openProvider(settings: CheckedProvider, origin: Origin): Provider {
  const { defaultId, isRegional, write, ...adapter } = adapterFor(settings, origin);
  const { models, priceFactor, key } = settings;
  const idOf = (model: string): string | undefined => (Object.hasOwn(models, model) ? models[model] : defaultId(model));
  return {
    ...origin,
    ...adapter,
    keyName: origin.nameOf(key ? "key" : "credentials"),
    listedModels: Object.keys(models),
    priceFactor: (model) => priceFactor ?? (isRegional(idOf(model) ?? "") ? REGIONAL_FACTOR : 1),
    write(request) {
      const { model } = request.body.fields;
      const id = idOf(model);
      if (!id)
        return {
          status: 403,
          message: `The model provider has no id for ${model}. Add one to ${origin.nameOf("models")}.`,
        };
      const written = write(request, id);
      const { megabytes } = adapter.dialect;
      return written.body.length > megabytes * 2 ** 20 ? tooLarge(megabytes) : written;
    },
  };
}

function adapterFor(settings: CheckedProvider, origin: Origin): Adapter {
  switch (settings.type) {
    case "anthropic":
      return anthropic(settings);
    case "bedrock":
      return bedrock(settings, origin);
    case "vertex":
      return vertex(settings, origin);
    case "foundry":
      return foundry(settings, origin);
  }
}
