import type { Provider } from "./provision.ts";

export const provideMemoryStores: Provider = async () => undefined;
