import { z } from "zod";

export type MemoryStoresConfig = never;
export const memoryStores = z.never();
export type CheckedMemoryStores = z.output<typeof memoryStores>;
