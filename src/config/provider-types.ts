// A provider as it is written, in the config or for a tenant.
import type { AwsCredentials, EntraCredentials, GoogleClient, ServiceAccount, Supplier } from "./credentials.ts";

interface CommonConfig {
  /** The base URL, as the maker's own package takes it. */
  url?: string | undefined;
  /** An API key, or a bearer token. */
  key?: string | undefined;
  /** The provider's id for each model that an agent names. */
  models?: Record<string, string>;
  /** Multiplies the price of tokens. Default: 1.1 where a cloud charges for a region, and otherwise 1. */
  priceFactor?: number;
}

export interface AnthropicConfig extends CommonConfig {
  type: "anthropic";
}

export interface BedrockConfig extends CommonConfig {
  type: "bedrock";
  region: string | undefined;
  /** "runtime" is InvokeModel, and "mantle" the Messages API. Default: "runtime". */
  endpoint?: "runtime" | "mantle";
  credentials?: AwsCredentials | Supplier<AwsCredentials> | undefined;
}

export interface VertexConfig extends CommonConfig {
  type: "vertex";
  /** "global", "us", "eu", or one such as "us-east5". */
  region: string | undefined;
  /** Default: the service account's. */
  project?: string | undefined;
  /** A service account's key, parsed or as text; a `GoogleAuth`; or a function that gives an access token. */
  credentials?: ServiceAccount | string | GoogleClient | Supplier<string | null | undefined> | undefined;
}

export interface FoundryConfig extends CommonConfig {
  type: "foundry";
  /** The first part of RESOURCE.services.ai.azure.com. */
  resource?: string | undefined;
  /** An Entra application, or a function that gives an access token. */
  credentials?: EntraCredentials | Supplier<string> | undefined;
}

export type ProviderConfig = AnthropicConfig | BedrockConfig | VertexConfig | FoundryConfig;

/** The config's keys that say where model requests go. */
export interface ProviderSettings {
  /** By name. A tenant's `provider` picks one. */
  providers?: Record<string, ProviderConfig>;
  /** The name of the server's default. Without it, that is TENANTRY_MODEL_URL with TENANTRY_MODEL_KEY. */
  provider?: string | undefined;
}
