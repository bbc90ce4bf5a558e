import type { Agent } from "../agents/agent.ts";
import { describeFetchError } from "../net/guard.ts";
import type { McpError } from "../sessions/events.ts";
import type { Lease } from "../sessions/lease.ts";
import { bearerFor } from "../tenants/credentials.ts";
import { McpConnection, NotAuthorized } from "../tools/mcp-connection.ts";
import type { McpServer } from "../tools/mcp-server.ts";
import type { Tool } from "../tools/tool.ts";
import type { WorkerContext } from "./context.ts";

/** A held session's MCP servers. They are reached from the worker, so no credential enters the agent's process. */
export class McpTools {
  readonly #lease: Lease;
  readonly #connections: McpConnection[];
  readonly #listed = new Map<McpConnection, Tool[]>();

  constructor(context: WorkerContext, lease: Lease, agent: Agent) {
    this.#lease = lease;
    this.#connections = agent.mcp.map((server) => new McpConnection(server, authorizedFetch(context, lease, server)));
  }

  /** The tools of the servers that answer. Each that does not is reported to clients, and tried again next time. */
  async list(): Promise<Tool[]> {
    const unlisted = this.#connections.filter((connection) => !this.#listed.has(connection));
    await Promise.all(
      unlisted.map((connection) =>
        connection.listTools().then(
          (tools) => this.#listed.set(connection, tools),
          (error: unknown) => this.#report(connection.server, error),
        ),
      ),
    );
    return this.#connections.flatMap((connection) => this.#listed.get(connection) ?? []);
  }

  async close(): Promise<void> {
    await Promise.all(this.#connections.map((connection) => connection.close()));
  }

  #report({ name }: McpServer, cause: unknown): Promise<unknown> {
    const error: McpError = {
      type: cause instanceof NotAuthorized ? "mcp_authentication_failed_error" : "mcp_connection_failed_error",
      mcp_server_name: name,
      message: `The MCP server ${name} cannot be used: ${describeFetchError(cause).slice(0, 500)}. This turn goes on without its tools.`,
      retry_status: { type: "retrying" },
    };
    return this.#lease.publish([{ body: { type: "session.error", error } }]);
  }
}

function authorizedFetch(
  { db, cipher, guard }: WorkerContext,
  { session }: Lease,
  { address, trusted }: McpServer,
): typeof fetch {
  const keyring = { queries: db.queries, cipher, guard, tenant: session.tenant_id, vaults: session.vault_ids };
  const bearer = (refused?: string): Promise<string | undefined> =>
    bearerFor(keyring, "url" in address ? address.url : "", refused).catch((error: unknown) => {
      throw new NotAuthorized(`its token could not be refreshed, as ${describeFetchError(error)}`);
    });
  return async (url, init) => {
    const send = (token: string | undefined): Promise<Response> => {
      const headers = Object.fromEntries(new Headers(init?.headers));
      // A redirect could take the token to another server.
      return (trusted ? fetch : guard.fetch)(url, {
        ...init,
        headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) },
        redirect: "manual",
      });
    };
    const token = await bearer();
    let answer = await send(token);
    const renewed = answer.status === 401 ? await bearer(token) : token;
    if (renewed !== token) answer = await send(renewed);
    if (answer.status === 401 || answer.status === 403)
      throw new NotAuthorized(`it answered ${answer.status}; check its credential in the session's vaults`);
    // The body of a refusal may quote the token, and would be shown to the model.
    return answer.ok ? answer : new Response(`HTTP ${answer.status}`, { status: answer.status });
  };
}
