import { setTimeout as sleep } from "node:timers/promises";
import { sql } from "kysely";
import type { Service } from "../config/services.ts";
import type { Cipher } from "../db/cipher.ts";
import type { Queries } from "../db/database.ts";
import type { ServerCredential } from "../db/tables/credentials.ts";
import type { Guard } from "../net/guard.ts";
import { clientOf, requestTokens, TOKEN_REQUEST_MS, type TokenClient, TokenRefused } from "./oauth.ts";
import { type Stored, selectRecords } from "./records.ts";
import { coveringTags, serverTag, serviceFor } from "./services.ts";

/** A token with less than this left is refreshed first. */
const MARGIN_MS = 30_000;
const WAIT_MS = 100;

/** A credential was stored, or a call has begun to wait for one. */
export const CREDENTIALS_TOPIC = "credentials";

/** The tag of each credential that is a variable. No URL's is like it. */
export const VARIABLES = "variable";

type StoredForServer = Stored<"credential"> & { body: ServerCredential };

export interface Secrets {
  token: string;
  refresh_token?: string | undefined;
  client_secret?: string | undefined;
}

/** The credentials that one caller has in one session. */
export interface Keyring {
  queries: Queries;
  cipher: Cipher;
  guard: Guard;
  services: readonly Service[];
  tenant: string;
  /** Their own credentials come first. */
  user: string | undefined;
  /** Then those in this session's vaults, as it names them at the time. */
  session: string;
  /** Whether a vault's credential must name the very URL, and not a path above it. */
  exactVaults?: boolean;
}

/** For the address of an HTTP tool or an MCP server. Unless that is a service's, a vault's credential must name its very URL. */
export function keyringAt(keyring: Keyring, url: string | undefined): Keyring {
  return url && !serviceFor(keyring.services, url) ? { ...keyring, exactVaults: true } : keyring;
}

export const openSecrets = (cipher: Cipher, { tenant_id, secret }: Stored<"credential">): Secrets =>
  JSON.parse(cipher.open(tenant_id, secret as string));

export const sealSecrets = (cipher: Cipher, tenant: string, secrets: Secrets): string =>
  cipher.seal(tenant, JSON.stringify(secrets));

/** Those with any of the tags: the user's own, and those in the session's vaults, in the order of its vaults. */
export function credentialsOf(
  { queries, tenant, user, session }: Pick<Keyring, "queries" | "tenant" | "user" | "session">,
  tags: readonly string[],
): Promise<Stored<"credential">[]> {
  const vaults = sql`(select vault_ids from sessions where id = ${session})::text[]`;
  return selectRecords(queries, tenant, "credential")
    .where(sql<boolean>`tags && ${tags}::text[] and (user_id = ${user ?? null} or parent_id = any(${vaults}))`)
    .orderBy(sql`array_position(${vaults}, parent_id)`)
    .orderBy("position", "desc")
    .execute();
}

export async function findCredential(keyring: Keyring, url: string): Promise<StoredForServer | undefined> {
  const tags = coveringTags(url);
  const found = (await credentialsOf(keyring, tags)) as StoredForServer[];
  const nearest = (some: StoredForServer[]): StoredForServer | undefined =>
    tags.flatMap((tag) => some.filter((each) => each.tags.includes(tag)))[0];
  const ofVaults = found.filter(
    (each) => each.parent_id !== null && (!keyring.exactVaults || each.tags.includes(serverTag(url))),
  );
  return (
    nearest(found.filter(({ user_id }) => user_id !== null)) ??
    nearest(ofVaults.filter(({ parent_id }) => parent_id === ofVaults[0]?.parent_id))
  );
}

/**
 * The token for a URL, if there is one. It is refreshed if it has run out, or is the one that was `refused`. A user's own that
 * can never work again is archived, so that they are asked to connect anew.
 */
export async function bearerFor(keyring: Keyring, url: string, refused?: string): Promise<string | undefined> {
  for (;;) {
    const credential = await findCredential(keyring, url);
    if (!credential) return undefined;
    const secrets = openSecrets(keyring.cipher, credential);
    const { expires_at } = credential.body;
    const msLeft = expires_at === null ? Number.POSITIVE_INFINITY : Date.parse(expires_at) - Date.now();
    const client = refresherOf(keyring, credential, secrets);
    if (client && (secrets.token === refused || msLeft < MARGIN_MS)) {
      const token = await refresh(keyring, credential, secrets, client);
      if (token) return token;
    } else if (msLeft <= 0 && credential.user_id) await lapse(keyring.queries, credential);
    else return secrets.token;
  }
}

function refresherOf(
  { services, guard }: Keyring,
  { body }: StoredForServer,
  secrets: Secrets,
): TokenClient | undefined {
  if (!body.refresh) return undefined;
  if (!body.service) return { ...body.refresh, client_secret: secrets.client_secret, fetch: guard.fetch };
  const oauth = services.find(({ name }) => name === body.service)?.oauth;
  return oauth && clientOf(oauth);
}

/** A refresh token may work only once, so one worker uses it while the others wait. Undefined means: look again. */
async function refresh(
  { queries, cipher }: Keyring,
  credential: StoredForServer,
  secrets: Secrets,
  client: TokenClient,
): Promise<string | undefined> {
  const { id, tenant_id } = credential;
  const unchanged = queries.updateTable("records").where((row) => row.and({ id, secret: credential.secret }));
  const claim = unchanged
    .set({ claimed_until: sql`now() + make_interval(secs => ${sql.lit((2 * TOKEN_REQUEST_MS) / 1000)})` })
    .where(sql<boolean>`coalesce(claimed_until < now(), true)`);
  if (!(await claim.returning("id").executeTakeFirst())) return sleep(WAIT_MS, undefined);
  try {
    const grant = { grant_type: "refresh_token", refresh_token: secrets.refresh_token ?? "" };
    const { token, refresh_token = secrets.refresh_token, expires_at } = await requestTokens(client, grant);
    const secret = sealSecrets(cipher, tenant_id, { ...secrets, token, refresh_token });
    await unchanged.set({ secret, body: JSON.stringify({ ...credential.body, expires_at }) }).execute();
    return token;
  } catch (error) {
    if (!(error instanceof TokenRefused && error.spent && credential.user_id)) throw error;
    await lapse(queries, credential);
    return undefined;
  } finally {
    await queries.updateTable("records").set({ claimed_until: null }).where("id", "=", id).execute();
  }
}

async function lapse(queries: Queries, { id, secret }: Stored<"credential">): Promise<void> {
  await queries
    .updateTable("records")
    .set({ archived_at: sql`clock_timestamp()`, secret: null })
    .where((row) => row.and({ id, secret }))
    .execute();
}
