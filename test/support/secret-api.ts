import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { createAuthority } from "../../src/egress/secrets/authority.ts";
import { defer } from "./cleanup.ts";
import { tempDir } from "./temp-dir.ts";

/** An authority of the test's own. A server trusts it through NODE_EXTRA_CA_CERTS set to `file`. */
export async function testAuthority() {
  const authority = await createAuthority();
  const file = join(tempDir(), "ca.pem");
  writeFileSync(file, authority.certificate);
  return { ...authority, file };
}

/**
 * An HTTPS API on 127.0.0.1, which keeps what it is sent. Any path answers "Welcome." to a request with one of `keys` as
 * its bearer token or its Basic password, and otherwise 401. `/echo` gives the request back in its status line, a header and
 * the body, and `routes` add more.
 */
export async function secretApi(authority, keys: string[], routes = {}, name = "127.0.0.1") {
  const requests = [];
  const server = createServer(await authority.issue(name), async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming).catch(() => "") };
    requests.push(request);
    const { authorization = "" } = headers;
    const route = routes[url.split("?")[0]];
    if (route) return route(request, response);
    if (url === "/echo")
      return response
        .writeHead(200, authorization, { "x-echo": authorization })
        .end(JSON.stringify({ authorization, base64: btoa(authorization), body: request.body }));
    const [scheme, given] = authorization.split(" ");
    const key = scheme === "Basic" ? atob(given).replace(/^[^:]*:/, "") : given;
    if (keys.includes(key)) response.end("Welcome.");
    else response.writeHead(401, { "www-authenticate": 'Basic realm="api"' }).end("Wrong key.");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { url: `https://127.0.0.1:${port}`, host: `127.0.0.1:${port}`, port, requests };
}

/** For `vaults.credentials.create`: a variable for 127.0.0.1. */
export const variable = (secret_name: string, secret_value: string, more = {}) => ({
  auth: {
    type: "environment_variable",
    secret_name,
    secret_value,
    networking: { type: "limited", allowed_hosts: ["127.0.0.1"] },
    ...more,
  },
});
