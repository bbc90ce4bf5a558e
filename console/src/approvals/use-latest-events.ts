import { useEffect, useRef, useState } from "react";
import { get, type Page, withQuery } from "../api/client.ts";
import { createStore } from "../api/store.ts";
import type { Approval, SessionEvent } from "../api/types.ts";
import { type Data, useLoad } from "../api/use-data.ts";

const MESSAGES = ["user.message", "agent.message"];
const CALLS = [
  "user.tool_confirmation",
  "agent.tool_use",
  "agent.tool_result",
  "agent.mcp_tool_use",
  "agent.mcp_tool_result",
];
const PAGE = 50;
const LEAST_MESSAGES = 6;

export interface Latest {
  /** Oldest first. */
  events: SessionEvent[];
  /** The messages before `events`, where calls have crowded them out. The calls between them are not loaded. */
  earlier: SessionEvent[];
  more: boolean;
}

const underWay = new Map<string, Promise<Page<SessionEvent>>>();

/** The cards of one session share a request, since each counts against its tenant's rate. */
function readOnce(path: string, tenant: string, version: number | undefined): Promise<Page<SessionEvent>> {
  const key = `${version} ${path}`;
  const reading = underWay.get(key) ?? get<Page<SessionEvent>>(path, tenant).finally(() => underWay.delete(key));
  underWay.set(key, reading);
  return reading;
}

/** The end of a waiting request's conversation, loaded again whenever its card says that the log has grown. */
export function useLatestEvents({ session_id, tenant, conversation }: Approval): Data<Latest> & { showMore(): void } {
  const pages = useRef(1);
  const [grown] = useState(() => createStore(conversation?.version));
  const read = (types: string[], limit: number, page?: string): Promise<Page<SessionEvent>> =>
    readOnce(
      withQuery(`sessions/${session_id}/events`, { order: "desc", "types[]": types, limit, page }),
      tenant.id,
      grown.get(),
    );
  const load = async (): Promise<Latest> => {
    const events: SessionEvent[] = [];
    let page: string | null | undefined;
    for (let count = 0; count < pages.current && page !== null; count++) {
      const { data, next_page } = await read([...MESSAGES, ...CALLS], PAGE, page);
      events.push(...data);
      page = next_page;
    }
    const lacking = LEAST_MESSAGES - events.filter(({ type }) => MESSAGES.includes(type)).length;
    const earlier = page && lacking > 0 ? (await read(MESSAGES, lacking, page)).data : [];
    return { events: events.reverse(), earlier: earlier.reverse(), more: page !== null };
  };
  const latest = useLoad(session_id, load, grown);
  useEffect(() => {
    if (grown.get() !== conversation?.version) grown.set(conversation?.version);
  }, [grown, conversation?.version]);
  const showMore = (): void => {
    pages.current++;
    latest.reload();
  };
  return { ...latest, showMore };
}
