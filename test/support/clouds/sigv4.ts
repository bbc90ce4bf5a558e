// Checks a request by AWS's description of Signature Version 4.
import { createHash, createHmac } from "node:crypto";
import { refuseIf } from "./rules.ts";

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);

export function checkSignature({ method, url, headers, body }, keys, region: string, service: string): void {
  const [, id, scope, signed = "", signature] =
    /^AWS4-HMAC-SHA256 Credential=([^/]+)\/(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)$/.exec(
      headers.authorization,
    ) ?? [];
  refuseIf(
    id !== keys.accessKeyId || headers["x-amz-security-token"] !== keys.sessionToken,
    403,
    "The security token included in the request is invalid.",
  );
  const date = String(headers["x-amz-date"]);
  const signedAt = Date.parse(date.replace(/(....)(..)(..)T(..)(..)(..)Z/, "$1-$2-$3T$4:$5:$6Z"));
  refuseIf(!(Math.abs(Date.now() - signedAt) < 5 * 60_000), 403, "Signature expired.");
  refuseIf(
    scope !== `${date.slice(0, 8)}/${region}/${service}/aws4_request`,
    403,
    "Credential should be scoped to a valid region and service.",
  );
  const names = signed.split(";");
  refuseIf(!names.includes("host") || !names.includes("x-amz-date"), 403, "'Host' and 'X-Amz-Date' must be signed.");

  const [path, query] = url.split("?");
  const canonical = [
    method,
    path.split("/").map(encode).join("/"),
    [...new URLSearchParams(query)]
      .map((pair) => pair.map(encode).join("="))
      .sort()
      .join("&"),
    names.map((name) => `${name}:${String(headers[name]).trim().replace(/ +/g, " ")}\n`).join(""),
    signed,
    sha256(body),
  ].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", date, scope, sha256(canonical)].join("\n");
  const expected = [...scope.split("/"), toSign].reduce(
    (key, part) => createHmac("sha256", key).update(part).digest(),
    Buffer.from(`AWS4${keys.secretAccessKey}`),
  );
  refuseIf(
    signature !== expected.toString("hex"),
    403,
    `The request signature we calculated does not match the signature you provided.\n\nThe Canonical String for this request should have been\n'${canonical}'\n\nThe String-to-Sign should have been\n'${toSign}'\n`,
  );
}
