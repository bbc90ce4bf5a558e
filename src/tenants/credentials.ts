import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import { z } from "zod";
import type { Cipher } from "../db/cipher.ts";
import type { Queries } from "../db/database.ts";
import type { Refresh } from "../db/tables/records.ts";
import type { Guard } from "../net/guard.ts";
import { type Stored, selectRecords } from "./records.ts";

const REFRESH_MS = 10_000;
/** A token with less than this left is refreshed first. */
const MARGIN_MS = 30_000;
const WAIT_MS = 100;

export interface Secrets {
  token: string;
  refresh_token?: string | undefined;
  client_secret?: string | undefined;
}

export interface Keyring {
  queries: Queries;
  cipher: Cipher;
  guard: Guard;
  tenant: string;
  /** The first that has a credential for a server wins. */
  vaults: readonly string[];
}

/** URLs that differ only in letter case of the host, a default port or a final slash name one server. */
export const serverTag = (url: string): string => new URL(url).href.replace(/\/+$/, "");

export const openSecrets = (cipher: Cipher, { tenant_id, secret }: Stored<"credential">): Secrets =>
  JSON.parse(cipher.open(tenant_id, secret as string));

/** The token for a server, if the vaults have one. It is refreshed if it has run out, or is the one that was `refused`. */
export async function bearerFor(keyring: Keyring, url: string, refused?: string): Promise<string | undefined> {
  const { queries, cipher, tenant, vaults } = keyring;
  while (vaults.length > 0) {
    const found = await selectRecords(queries, tenant, "credential", { tags: [serverTag(url)] })
      .where("parent_id", "in", vaults)
      .execute();
    const [credential] = vaults.flatMap((vault) => found.filter(({ parent_id }) => parent_id === vault));
    if (!credential) break;
    const secrets = openSecrets(cipher, credential);
    const { refresh, expires_at } = credential.body;
    const stale = secrets.token === refused || (expires_at !== null && Date.parse(expires_at) < Date.now() + MARGIN_MS);
    if (!refresh || !stale) return secrets.token;

    // A refresh token may work only once, so one worker uses it while the others wait.
    const unchanged = queries
      .updateTable("records")
      .where((row) => row.and({ id: credential.id, secret: credential.secret }));
    const claim = unchanged
      .set({ claimed_until: sql`now() + make_interval(secs => ${sql.lit((2 * REFRESH_MS) / 1000)})` })
      .where(sql<boolean>`coalesce(claimed_until < now(), true)`);
    if (await claim.returning("id").executeTakeFirst()) {
      try {
        const {
          access_token: token,
          refresh_token = secrets.refresh_token,
          expires_in,
        } = await requestToken(keyring.guard, refresh, secrets);
        const body = {
          ...credential.body,
          expires_at: expires_in ? new Date(Date.now() + expires_in * 1000).toISOString() : null,
        };
        const secret = cipher.seal(tenant, JSON.stringify({ ...secrets, token, refresh_token }));
        await unchanged.set({ secret, body: JSON.stringify(body) }).execute();
        return token;
      } finally {
        await queries.updateTable("records").set({ claimed_until: null }).where("id", "=", credential.id).execute();
      }
    }
    await sleep(WAIT_MS);
  }
  return undefined;
}

const tokenAnswer = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  refresh_token: z.string().optional(),
  expires_in: z.coerce.number().max(1e9).optional(),
});

async function requestToken(
  guard: Guard,
  { client_id, token_endpoint, method, scope, resource }: Refresh,
  { refresh_token = "", client_secret = "" }: Secrets,
): Promise<z.output<typeof tokenAnswer>> {
  const client = { none: { client_id }, client_secret_post: { client_id, client_secret }, client_secret_basic: {} }[
    method
  ];
  const basic = `Basic ${btoa(`${encodeURIComponent(client_id)}:${encodeURIComponent(client_secret)}`)}`;
  const answer = await guard.fetch(token_endpoint, {
    method: "POST",
    headers: {
      accept: "application/json",
      "content-type": "application/x-www-form-urlencoded",
      ...(method === "client_secret_basic" && { authorization: basic }),
    },
    body: String(
      new URLSearchParams({
        grant_type: "refresh_token",
        refresh_token,
        ...client,
        ...(scope && { scope }),
        ...(resource && { resource }),
      } as Record<string, string>),
    ),
    redirect: "manual",
    signal: AbortSignal.timeout(REFRESH_MS),
  });
  const { data } = tokenAnswer.safeParse(await answer.json().catch(() => undefined));
  if (!answer.ok || !data)
    throw Object.assign(new Error(`the token endpoint answered ${answer.status} with no token`), {
      status: answer.status,
    });
  return data;
}
