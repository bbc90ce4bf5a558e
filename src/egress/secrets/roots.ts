import { readFileSync } from "node:fs";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** The authorities that this host trusts. */
export interface Roots {
  pem: string;
  context: SecureContext;
}

const known = new Map<string | undefined, Roots>();

/** Those that a shell would trust with no proxy in between, and those that the server was given. */
export function hostRoots(extra = process.env.NODE_EXTRA_CA_CERTS): Roots {
  let roots = known.get(extra);
  if (!roots) {
    const system = SYSTEM_BUNDLES.flatMap(certificatesIn);
    const ca = [...new Set([...(system.length > 0 ? system : rootCertificates), ...certificatesIn(extra)])];
    roots = { pem: ca.join("\n"), context: createSecureContext({ ca }) };
    known.set(extra, roots);
  }
  return roots;
}

/** Nothing else that the file may hold, such as a key, as this goes into sandboxes. */
function certificatesIn(file: string | undefined): string[] {
  try {
    return (file && readFileSync(file, "latin1").match(CERTIFICATE)) || [];
  } catch {
    return [];
  }
}
