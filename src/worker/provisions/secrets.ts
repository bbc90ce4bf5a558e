import type { Provider } from "./provision.ts";

export const provideSecrets: Provider = async () => undefined;
