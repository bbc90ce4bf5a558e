import { authHeaders, signedOut } from "./credential.ts";
import { RateLimited, refused, unreachable } from "./errors.ts";
import { limitLifted } from "./pace.ts";
import type { StoredFile } from "./types.ts";

export interface Page<Item> {
  data: Item[];
  next_page: string | null;
}

export type Query = Record<string, string | number | string[] | undefined>;

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .filter((one) => one !== "")
      .map((one) => [name, String(one)]),
  );
  return pairs.length > 0 ? `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(pairs)}` : path;
}

/**
 * `path` is relative to `/v1/`. Throws an `ApiError` with the server's message. A read waits out a rate limit. A change does
 * not, as nobody expects a button to act a minute after it was pressed. `tenant` is for a request that need not be in the tab's own.
 */
export async function send(path: string, init: RequestInit = {}, tenant?: string): Promise<Response> {
  const headers = new Headers({ ...authHeaders(), ...init.headers });
  if (tenant) headers.set("tenantry-tenant", tenant);
  const signal = init.signal ? AbortSignal.any([signedOut, init.signal]) : signedOut;
  const isRead = init.method === undefined;
  for (;;) {
    if (isRead) await limitLifted();
    const answer = await fetch(`v1/${path}`, { ...init, headers, signal }).catch((error: Error) => {
      throw error.name === "AbortError" ? error : unreachable();
    });
    if (answer.ok) return answer;
    const error = refused(answer.status, answer.headers.get("retry-after"), await answer.json().catch(() => null));
    if (!(isRead && error instanceof RateLimited)) throw error;
  }
}

export const get = async <Answer>(path: string, tenant?: string): Promise<Answer> =>
  (await send(path, {}, tenant)).json();

export const remove = (path: string): Promise<unknown> => send(path, { method: "DELETE" });

/** Sending again under the same `key` is harmless. */
export async function post<Answer>(path: string, body: object = {}, key?: string): Promise<Answer> {
  const headers: Record<string, string> = key ? { "idempotency-key": key } : {};
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

export const postIn = async <Answer>(tenant: string | undefined, path: string, body: object = {}): Promise<Answer> =>
  (await send(path, { method: "POST", body: JSON.stringify(body) }, tenant)).json();

export async function getAll<Item>(path: string): Promise<Item[]> {
  const items: Item[] = [];
  for (let page: string | undefined | null; page !== null; ) {
    const answer: Page<Item> = await get(withQuery(path, { page }));
    items.push(...answer.data);
    page = answer.next_page;
  }
  return items;
}

export function saveAs(name: string, content: Blob): void {
  const link = Object.assign(document.createElement("a"), {
    href: URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })),
    download: name,
  });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export async function download(fileId: string, tenant?: string): Promise<void> {
  const path = `files/${encodeURIComponent(fileId)}`;
  const { filename } = await get<StoredFile>(path, tenant);
  saveAs(filename, await (await send(`${path}/content`, {}, tenant)).blob());
}
