import type { z } from "zod";
import { type Keys, named, oneOf, section, text } from "./fields.ts";

/** In one session, the config's and its resources together. */
export const MAX_STORES = 8;
export const MAX_DESCRIPTION = 1024;
export const MAX_INSTRUCTIONS = 4096;

interface MemoryStoreConfig {
  /** Whether each user has a store of this name, or the tenant has one for all its users. */
  per: "user" | "tenant";
  /** Default: "read_write". */
  access?: "read_write" | "read_only";
  /** What it holds. The agent is told. */
  description?: string;
  /** How this agent is to use it. */
  instructions?: string;
}

/** By name. A store is made when a session first needs it, and agents that give the same name and `per` share it. */
export type MemoryStoresConfig = Record<string, MemoryStoreConfig>;

const atMost = (max: number, what: string): z.ZodString =>
  text(what).max(max, `is over ${max} characters long. Shorten it.`);

const store = section('a memory store, such as { per: "user" }', {
  per: oneOf(["user", "tenant"]),
  access: oneOf(["read_write", "read_only"]).default("read_write"),
  description: atMost(MAX_DESCRIPTION, "what the store holds").default(""),
  instructions: atMost(MAX_INSTRUCTIONS, "how the agent is to use the store").optional(),
} satisfies Keys<MemoryStoreConfig>);

export const memoryStores = named('stores by name, such as { notes: { per: "user" } }', 64, store).refine(
  (stores) => Object.keys(stores).length <= MAX_STORES,
  `has over ${MAX_STORES} stores, which is all that a session takes. Remove some.`,
);
export type CheckedMemoryStores = z.output<typeof memoryStores>;
