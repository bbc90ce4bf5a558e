import Anthropic from "@anthropic-ai/sdk";

export interface Endpoint {
  url: string;
  operatorKey: string;
}

export interface Identity {
  /** Created if it does not exist. Default: "test". */
  tenant?: string;
  /** Default: "user". */
  user?: string;
  roles?: string[];
  /** Replaces the tenant's variables. */
  vars?: Record<string, string>;
}

/** The official client, with no credential from this process's environment and no retry to hide a failure. */
export function connect(url: string, key: string): Anthropic {
  return new Anthropic({ baseURL: url, apiKey: key, authToken: null, webhookKey: null, maxRetries: 0 });
}

/** Mints a key for a user, first creating the tenant if need be. */
export async function addUser(
  { url, operatorKey }: Endpoint,
  { tenant = "test", user = "user", roles = [], vars }: Identity = {},
): Promise<{ key: string; client: Anthropic }> {
  const operator = connect(url, operatorKey);
  const path = `/v1/tenants/${encodeURIComponent(tenant)}`;
  try {
    await operator.post("/v1/tenants", { body: { id: tenant, vars } });
  } catch (error) {
    if (!(error instanceof Anthropic.ConflictError)) throw error;
    if (vars) await operator.post(path, { body: { vars } });
  }
  const { key } = await operator.post<{ key: string }>(`${path}/keys`, { body: { user, roles } });
  return { key, client: connect(url, key) };
}
