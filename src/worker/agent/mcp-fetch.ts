import { isOutage } from "../../db/outage.ts";
import { describeFetchError } from "../../net/guard.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import { bearerFor } from "../../tenants/credentials.ts";
import type { McpServer } from "../../tools/mcp-server.ts";
import { NotAuthorized, TokenUnavailable } from "../../tools/mcp-transport.ts";
import { isNetworkFault, NOT_NOW } from "../../tools/retry-call.ts";
import type { WorkerContext } from "../context.ts";

/** Every request to an MCP server goes through this, whatever its transport: it adds the credential and the address guard. */
export function authorizedFetch(
  { db, cipher, guard }: WorkerContext,
  { session }: Lease,
  { address, trusted }: McpServer,
): typeof fetch {
  const keyring = { queries: db.queries, cipher, guard, tenant: session.tenant_id, vaults: session.vault_ids };
  const bearer = (refused?: string): Promise<string | undefined> =>
    bearerFor(keyring, "url" in address ? address.url : "", refused).catch((error: unknown) => {
      const passing =
        isOutage(error) || isNetworkFault(error) || NOT_NOW.includes((error as { status: number }).status);
      throw new (passing ? TokenUnavailable : NotAuthorized)(
        `its token could not be refreshed, as ${describeFetchError(error)}`,
      );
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
