export interface Refresh {
  client_id: string;
  token_endpoint: string;
  method: "none" | "client_secret_basic" | "client_secret_post";
  scope: string | null;
  resource: string | null;
}

/** Its secret is JSON with `token` and maybe `refresh_token` and `client_secret`. */
export type CredentialBody = ServerCredential | VariableCredential;

type Labels = { display_name: string | null; metadata: Record<string, string> };

/** Tagged as a variable, and with its name. Only a vault has one. */
export type VariableCredential = Labels & {
  type: "environment_variable";
  secret_name: string;
  networking: { type: "unrestricted" } | { type: "limited"; allowed_hosts: string[] };
  injection_location: { header: boolean; body: boolean };
};

/** Tagged with its server's URL. */
export type ServerCredential = Labels & {
  type: "static_bearer" | "mcp_oauth";
  url: string;
  expires_at: string | null;
  refresh: Refresh | null;
  /** The config's service through which it was connected, and whose client refreshes it. */
  service?: string;
};
