export interface Refresh {
  client_id: string;
  token_endpoint: string;
  method: "none" | "client_secret_basic" | "client_secret_post";
  scope: string | null;
  resource: string | null;
}

/** Tagged with its server's URL. Its secret is JSON with `token` and maybe `refresh_token` and `client_secret`. */
export type CredentialBody = {
  display_name: string | null;
  metadata: Record<string, string>;
  type: "static_bearer" | "mcp_oauth";
  url: string;
  expires_at: string | null;
  refresh: Refresh | null;
  /** The config's service through which it was connected, and whose client refreshes it. */
  service?: string;
};
