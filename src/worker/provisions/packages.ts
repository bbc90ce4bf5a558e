import type { Provider } from "./provision.ts";

export const providePackages: Provider = async () => undefined;
