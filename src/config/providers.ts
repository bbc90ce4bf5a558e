import { filledText, type Keys } from "./fields.ts";

/** The config's keys that say where model requests go. */
export interface ProviderSettings {
  provider?: string;
}

export const providerKeys = {
  provider: filledText("the name of a provider").optional(),
} satisfies Keys<ProviderSettings>;
