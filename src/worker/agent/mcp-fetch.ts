import { describeFetchError } from "../../net/guard.ts";
import { bearerFor, type Keyring, keyringAt } from "../../tenants/credentials.ts";
import { type McpServer, urlOf } from "../../tools/mcp-server.ts";
import { NotAuthorized, TokenUnavailable } from "../../tools/mcp-transport.ts";
import { isPassing } from "../../tools/retry-call.ts";

/** Unless the server is a service's, a header of the operator's goes before the user's own token. */
export function keyringFor(all: Keyring, server: McpServer): Keyring {
  const keyring = keyringAt(all, urlOf(server));
  const headers = "headers" in server.address ? Object.keys(server.address.headers) : [];
  const hasLogin = keyring.exactVaults && headers.some((name) => name.toLowerCase() === "authorization");
  return hasLogin ? { ...keyring, user: undefined } : keyring;
}

/**
 * Every request to an MCP server goes through this, whatever its transport: it adds the credential and the address guard.
 * `sent` is told of each token.
 */
export function authorizedFetch(
  current: () => Keyring,
  server: McpServer,
  sent: (token: string) => void,
): typeof fetch {
  const bearer = (refused?: string): Promise<string | undefined> =>
    bearerFor(keyringFor(current(), server), urlOf(server) as string, refused).catch((error: unknown) => {
      throw new (isPassing(error) ? TokenUnavailable : NotAuthorized)(
        `its token could not be refreshed, as ${describeFetchError(error)}`,
      );
    });
  return async (url, init) => {
    const send = (token: string | undefined): Promise<Response> => {
      if (token) sent(token);
      const headers = Object.fromEntries(new Headers(init?.headers));
      // A redirect could take the token to another server.
      return (server.trusted ? fetch : current().guard.fetch)(url, {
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
      throw new NotAuthorized(
        `it answered ${answer.status}; check its credential, the user's own or in the session's vaults`,
      );
    // The body of a refusal may quote the token, and would be shown to the model.
    return answer.ok ? answer : new Response(`HTTP ${answer.status}`, { status: answer.status });
  };
}
