// The one encrypter. Its form is the secret's mark, then base64 of nonce, tag and AES-256-GCM ciphertext.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { deriveKey, markOf, type Purpose, type ServerSecret, secretsOf } from "./secret.ts";

const [NONCE_BYTES, TAG_BYTES] = [12, 16];

/** A value opens only for the owner that it was sealed for, such as a tenant. `open` throws otherwise. */
export interface Cipher {
  seal(owner: string, text: string): string;
  open(owner: string, sealed: string): string;
}

/** For what is stored. A column that holds its output must be in SEALED_COLUMNS, or a rotation would lose it. */
export function secretCipher(secret: ServerSecret): Cipher {
  return {
    seal: (owner, text) => encrypt(secret, "cipher", owner, text, "base64"),
    open: (owner, sealed) => decrypt(secretsOf(secret).held, "cipher", owner, sealed),
  };
}

/** For what a client keeps and sends back. It is safe in a URL, and stops opening when its secret is retired. */
export function tokenCipher(secret: ServerSecret, purpose: Purpose): Cipher {
  return {
    seal: (owner, text) => encrypt(secret, purpose, owner, text, "base64url"),
    open: (owner, sealed) => decrypt(secretsOf(secret).accepted, purpose, owner, sealed),
  };
}

/** Undefined where `open` would throw. */
export function tryOpen(cipher: Cipher, owner: string, sealed: string): string | undefined {
  try {
    return cipher.open(owner, sealed);
  } catch {
    return undefined;
  }
}

function encrypt(secret: ServerSecret, purpose: Purpose, owner: string, text: string, as: BufferEncoding): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", deriveKey(secret, purpose), nonce).setAAD(Buffer.from(owner));
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return secretsOf(secret).mark + Buffer.concat([nonce, cipher.getAuthTag(), body]).toString(as);
}

function decrypt(secrets: readonly string[], purpose: Purpose, owner: string, sealed: string): string {
  for (const secret of secrets) {
    const { bytes, bound } = unpack(sealed, markOf(secret), owner);
    try {
      const decipher = createDecipheriv("aes-256-gcm", deriveKey(secret, purpose), bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(bound)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
    } catch {}
  }
  throw new Error("A value cannot be decrypted: it is damaged, or from another TENANTRY_SECRET. Store it again.");
}

/** Earlier releases wrote sign-ins and kept responses as compact JWE: the same parts, bound to its header and to no owner. */
function unpack(sealed: string, mark: string, owner: string): { bytes: Buffer; bound: string } {
  const [header = "", , nonce = "", body = "", tag] = sealed.split(".");
  if (tag !== undefined)
    return { bytes: Buffer.concat([nonce, tag, body].map((part) => Buffer.from(part, "base64url"))), bound: header };
  return { bytes: Buffer.from(sealed.slice(sealed.startsWith(mark) ? mark.length : 0), "base64"), bound: owner };
}
