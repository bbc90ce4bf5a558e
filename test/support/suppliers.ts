import { dirname } from "node:path";
import { publishTally, startRegistry } from "./registry.ts";
import { secretApi, testAuthority } from "./secret-api.ts";

export const SECRET = "made-up-key-5582";

/** A registry with `tally`, and an API whose `/ship` echoes its key. `env` is for a fixture's server, which must be able to read `folder`. */
export async function startSuppliers() {
  const [registry, authority] = await Promise.all([startRegistry(), testAuthority()]);
  publishTally(registry);
  const api = await secretApi(authority, [], {
    "/ship": ({ headers }, response) => response.end(headers.authorization),
  });
  const env = { REGISTRIES: JSON.stringify(registry.registries), API_HOST: api.host, API_SECRET: SECRET };
  return { registry, api, folder: dirname(authority.file), env: { ...env, NODE_EXTRA_CA_CERTS: authority.file } };
}
