// A browser opens six HTTP/1.1 connections to a host, for all of its tabs. So a stream is held only while somebody can see it.
import { type EventSourceMessage, EventSourceParserStream } from "eventsource-parser/stream";
import { send } from "./client.ts";
import { ApiError } from "./errors.ts";
import { backOff } from "./pace.ts";
import { createStore } from "./store.ts";

const LOOK_MS = 300;
/** The server pings every 15 seconds, so a stream that is silent for this long is dead. */
const SILENCE_MS = 40_000;

/** How many sessions this tab follows. */
export const sessionStreams = createStore(0);

/** Changes whenever a follower may have come to want its stream, or ceased to. */
const attention = createStore(undefined);
const reconsider = (): void => attention.set(undefined);
for (const type of ["visibilitychange", "focus", "blur"]) addEventListener(type, reconsider);
sessionStreams.subscribe(reconsider);

export interface Follower {
  /** Asked besides whether the tab is in view. */
  wanted?(): boolean;
  headers?(): Record<string, string>;
  /** No frame is heard until this resolves. */
  opened?(): Promise<void>;
  heard(frame: EventSourceMessage): void;
  dropped(): void;
  /** For an answer that trying again would not change. */
  refused(error: ApiError): void;
}

/** Keeps a stream open until `signal` is aborted, and opens it again after a break. */
export async function follow(path: string, signal: AbortSignal, follower: Follower): Promise<void> {
  const wanted = (): boolean => !document.hidden && (follower.wanted?.() ?? true);
  for (let failures = 0; await when(wanted, signal); ) {
    const end = new AbortController();
    const ended = AbortSignal.any([signal, end.signal]);
    let released = false;
    void when(() => !wanted(), ended).then((unwanted) => {
      released = unwanted;
      end.abort();
    });
    let timer: number | undefined;
    try {
      const { body } = await send(path, { signal: ended, headers: follower.headers?.() ?? {} });
      await follower.opened?.();
      failures = 0;
      const frames = (body as ReadableStream)
        .pipeThrough(new TextDecoderStream())
        .pipeThrough(new EventSourceParserStream())
        .getReader();
      for (;;) {
        clearTimeout(timer);
        timer = window.setTimeout(() => end.abort(), SILENCE_MS);
        const { value } = await frames.read();
        if (!value) break;
        follower.heard(value);
      }
    } catch (error) {
      if (released || signal.aborted) continue;
      if (error instanceof ApiError && [400, 401, 403, 404].includes(error.status)) return follower.refused(error);
      failures++;
      follower.dropped();
    } finally {
      clearTimeout(timer);
      end.abort();
    }
    await (failures > 0 ? backOff(failures) : new Promise((resume) => setTimeout(resume, LOOK_MS)));
  }
}

/** Resolves once `condition` holds, or to false if `signal` is aborted first. */
function when(condition: () => boolean, signal: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const check = (): void => {
      if (!signal.aborted && !condition()) return;
      unsubscribe();
      signal.removeEventListener("abort", check);
      resolve(!signal.aborted);
    };
    const unsubscribe = attention.subscribe(check);
    signal.addEventListener("abort", check);
    check();
  });
}
