import { authHeaders, signedOut } from "./credential.ts";
import { refused, unreachable } from "./errors.ts";
import type { StoredFile } from "./types.ts";

/** By `XMLHttpRequest`, since `fetch` does not tell how much it has sent. `progress` gets a share from 0 to 1. */
export function upload(file: File, cancelled: AbortSignal, progress: (share: number) => void): Promise<StoredFile> {
  return new Promise((resolve, reject) => {
    const signal = AbortSignal.any([signedOut, cancelled]);
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = (): void => request.abort();
    signal.addEventListener("abort", abort);
    request.open("POST", "v1/files");
    for (const [name, value] of Object.entries(authHeaders())) request.setRequestHeader(name, value);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => progress(total ? loaded / total : 0);
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      const { status, response } = request;
      if (status === 200 && response) resolve(response);
      else reject(status ? refused(status, request.getResponseHeader("retry-after"), response) : unreachable());
    };
    const form = new FormData();
    form.set("file", file);
    request.send(form);
  });
}
