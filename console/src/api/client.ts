export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface Page<Item> {
  data: Item[];
  next_page: string | null;
}

export type Query = Record<string, string | number | string[] | undefined>;

const KEY = "tenantry-key";
export const SIGNED_OUT = "tenantry-signed-out";

/** Kept for this tab alone, so that two tabs can be two people, and closing it signs out. */
export const credential = {
  get: (): string | null => sessionStorage.getItem(KEY),
  set: (key: string): void => sessionStorage.setItem(KEY, key),
  clear: (): void => sessionStorage.removeItem(KEY),
};

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []]
      .flat()
      .filter((one) => one !== "")
      .map((one) => [name, String(one)]),
  );
  return pairs.length > 0 ? `${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams(pairs)}` : path;
}

/** `path` is relative to `/v1/`. Throws an `ApiError` with the server's message. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const headers = { authorization: `Bearer ${credential.get()}`, ...init.headers };
  const answer = await fetch(`v1/${path}`, { ...init, headers }).catch((error: Error) => {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server cannot be reached. Check your connection.");
  });
  if (answer.ok) return answer;
  const body = await answer.json().catch(() => undefined);
  const error = new ApiError(answer.status, body?.error?.message ?? `The server answered ${answer.status}.`);
  if (answer.status === 401) dispatchEvent(new CustomEvent(SIGNED_OUT, { detail: error.message }));
  throw error;
}

export const get = async <Answer>(path: string): Promise<Answer> => (await send(path)).json();

export const remove = (path: string): Promise<unknown> => send(path, { method: "DELETE" });

/** Sending again under the same `key` is harmless. */
export async function post<Answer>(path: string, body: object = {}, key?: string): Promise<Answer> {
  const headers: Record<string, string> = key ? { "idempotency-key": key } : {};
  return (
    await send(path, { method: "POST", headers, body: body instanceof FormData ? body : JSON.stringify(body) })
  ).json();
}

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
