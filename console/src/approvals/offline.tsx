import type { ReactNode } from "react";
import { inboxTrouble } from "../api/inbox-stream.ts";
import { useStore } from "../api/store.ts";
import { Offline, Problem } from "../parts/states.tsx";

/** Says so while a page that looks live is not. */
export function InboxOffline(): ReactNode {
  const trouble = useStore(inboxTrouble);
  return trouble && <div className="in-view">{trouble === "offline" ? <Offline /> : <Problem error={trouble} />}</div>;
}
