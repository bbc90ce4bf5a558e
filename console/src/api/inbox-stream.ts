// The tab's one stream of approvals and handoffs, however many cards it shows.
import { useEffect, useState } from "react";
import { follow, sessionStreams } from "./follow.ts";
import { createStore } from "./store.ts";

/** Counts the times that what shows approvals or handoffs had to load again. */
export const inboxChanges = createStore(0);
export const inboxChanged = (): void => inboxChanges.set(inboxChanges.get() + 1);

/** Why changes are not being heard, if they are not. */
export const inboxTrouble = createStore<"offline" | Error | undefined>(undefined);

interface Waiting {
  approvals: number;
  handoffs: number;
}

/** For the shell. Each time that the stream opens counts as a change, so none is lost in a break. */
export function useInboxStream(): Waiting {
  const [waiting, setWaiting] = useState({ approvals: 0, handoffs: 0 });
  useEffect(() => {
    const stop = new AbortController();
    void follow("inbox/stream?tenants=all", stop.signal, {
      // Three chats side by side would otherwise take every connection.
      wanted: () => sessionStreams.get() === 0 || document.hasFocus(),
      heard({ event, data }) {
        if (event !== "inbox") return;
        setWaiting(JSON.parse(data));
        inboxTrouble.set(undefined);
        inboxChanged();
      },
      dropped: () => inboxTrouble.set("offline"),
      refused: inboxTrouble.set,
    });
    return () => stop.abort();
  }, []);
  return waiting;
}
