import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { deriveKey } from "./secret.ts";

const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** Encrypts what is stored for a tenant. A value opens only for the tenant that it was sealed for. */
export interface Cipher {
  seal(tenant: string, text: string): string;
  open(tenant: string, sealed: string): string;
}

/** The stored form is base64 of nonce, tag and AES-256-GCM ciphertext. */
export function secretCipher(secret: string): Cipher {
  const key = deriveKey(secret, "cipher");
  return {
    seal(tenant, text) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(tenant));
      const body = Buffer.concat([cipher.update(text), cipher.final()]);
      return Buffer.concat([nonce, cipher.getAuthTag(), body]).toString("base64");
    },
    open(tenant, sealed) {
      const bytes = Buffer.from(sealed, "base64");
      const decipher = createDecipheriv("aes-256-gcm", key, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(tenant)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    },
  };
}
