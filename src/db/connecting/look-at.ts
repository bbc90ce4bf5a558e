import pg from "pg";
import { CONNECT_TIMEOUT_MS, clientOptions } from "./client-options.ts";

/** A URL, and what its errors call it. The URL itself holds a password. */
export interface Address {
  url: string;
  name: string;
}

class ConnectionFailure extends Error {}

const UNTRUSTED =
  /^(SELF_SIGNED_CERT_IN_CHAIN|DEPTH_ZERO_SELF_SIGNED_CERT|UNABLE_TO_(VERIFY|GET)_\w+|CERT_SIGNATURE_FAILURE)$/;

/** Runs a check on a connection of its own. A failure names its cause and its remedy. */
export async function lookAt<T>({ url, name }: Address, check: (client: pg.Client) => Promise<T>): Promise<T> {
  let client: pg.Client | undefined;
  try {
    // A pooler that is full lets a client in, and then leaves its first query waiting.
    const made = new pg.Client({ ...clientOptions(url), query_timeout: CONNECT_TIMEOUT_MS }).on("error", () => {});
    // The driver could never end such a client, and its timer would end the process.
    if (!(made.port >= 1 && made.port <= 65_535)) throw new Error("its port is not a number from 1 to 65535");
    client = made;
    await client.connect();
    return await check(client);
  } catch (cause) {
    if (cause instanceof ConnectionFailure) throw cause;
    const error = cause as NodeJS.ErrnoException;
    const said = (error.message || String(error.code)).replace(/[.\s]+$/, "");
    throw new ConnectionFailure(`Cannot connect to PostgreSQL: ${said}. ${remedyFor(error, name)}`, { cause });
  } finally {
    await client?.end();
  }
}

function remedyFor({ code = "", syscall, message }: NodeJS.ErrnoException, name: string): string {
  if (UNTRUSTED.test(code))
    return `If a private authority signed the server's certificate, add sslrootcert=/path/to/ca.pem to the query of ${name}. The file must hold that authority's certificate, as PEM.`;
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID")
    return `Use a host in ${name} that the certificate names, or check its authority alone with sslmode=verify-ca, sslrootcert and uselibpqcompat=true.`;
  if (syscall === "open" || code === "EISDIR")
    return `Check the files that sslrootcert, sslcert and sslkey name in ${name}, and that this user may read them.`;
  if (/does not support SSL/.test(message)) return `Turn TLS on at the server, or set sslmode=disable in ${name}.`;
  if (/no encryption|SSL off|SSL required/.test(message))
    return `If the server takes only TLS, add sslmode=require to the query of ${name}.`;
  if (/unsupported startup parameter/.test(message))
    return `The pooler does not pass that on. Take it out of ${name} or PGOPTIONS, and set it with ALTER ROLE.`;
  if (/statement pooling/.test(message)) return `Point ${name} at a pool in session or transaction mode.`;
  if (message === "Query read timeout")
    return `If ${name} names a pooler, it may have no free connection. Make its pool larger.`;
  if (code === "ERR_INVALID_URL") return `Check ${name}, and percent-encode any # / ? or @ in its password.`;
  return `Check ${name} and that the server is up.`;
}
