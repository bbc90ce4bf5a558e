import { useEffect } from "react";
import { post } from "../api/client.ts";
import type { Handoff, HandoffChange, SessionEvent } from "../api/types.ts";
import { type Data, useGet } from "../api/use-data.ts";
import { visible } from "../format.ts";

export const handoffPath = (sessionId: string): string => `sessions/${encodeURIComponent(sessionId)}/handoff`;

/** Only a token gives a person a name. With a key they go by their user id. */
export const nameOf = ({ name, taken_by }: { name?: string | null; taken_by?: string | null }): string =>
  visible(name ?? taken_by ?? "Somebody");

export function handoffLine({ status, name }: HandoffChange, actor: string | undefined): string {
  return {
    waiting: "A person was asked to join",
    taken: `${nameOf({ name, taken_by: actor })} joined the conversation`,
    returned: "The assistant is answering again",
    cancelled: "The request for a person was cancelled",
  }[status];
}

export interface LiveHandoff extends Data<Handoff> {
  /** Posts to a route of the handoff, such as "/take". */
  act(route: string, body?: object): Promise<unknown>;
}

/** A session's handoff, read again whenever `events` tell of a change. */
export function useHandoff(sessionId: string, events: readonly SessionEvent[] = [], everyMs?: number): LiveHandoff {
  const path = handoffPath(sessionId);
  const data = useGet<Handoff>(path, everyMs);
  const { reload } = data;
  const lastChange = events.findLast(({ handoff }) => handoff)?.id;
  useEffect(() => {
    if (lastChange) reload();
  }, [lastChange, reload]);
  return { ...data, act: (route, body) => post(path + route, body).finally(reload) };
}
