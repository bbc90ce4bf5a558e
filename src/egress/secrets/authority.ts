// Slow to load, so it is imported only once a session has a secret.
import { realNow } from "../../db/real-time.ts";
import "reflect-metadata";
import { KeyObject, randomUUID, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 24 * 60 * 60_000;

/** A certificate authority that lives in memory alone. */
export interface Authority {
  certificate: string;
  issue(host: string): Promise<{ cert: string; key: string }>;
}

const newKeys = (): Promise<webcrypto.CryptoKeyPair> => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign"]);

const lasting = (days: number): { notBefore: Date; notAfter: Date } => ({
  notBefore: new Date(realNow() - DAY_MS),
  notAfter: new Date(realNow() + days * DAY_MS),
});

/** Python, since 3.13, refuses a certificate that lacks any of these extensions. */
export async function createAuthority(): Promise<Authority> {
  const [keys, hostKeys] = await Promise.all([newKeys(), newKeys()]);
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=Tenantry proxy ${randomUUID()}`,
    keys,
    signingAlgorithm: ALGORITHM,
    ...lasting(3650),
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const key = KeyObject.from(hostKeys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return {
    certificate: root.toString(),
    async issue(host) {
      const certificate = await x509.X509CertificateGenerator.create({
        subject: "O=Tenantry proxy",
        issuer: root.subject,
        publicKey: hostKeys.publicKey,
        signingKey: keys.privateKey,
        signingAlgorithm: ALGORITHM,
        ...lasting(30),
        extensions: [
          new x509.SubjectAlternativeNameExtension([{ type: isIP(host) ? "ip" : "dns", value: host }]),
          new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
          new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
          await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey),
        ],
      });
      return { cert: certificate.toString(), key };
    },
  };
}
