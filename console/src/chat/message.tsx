import type { ReactNode } from "react";
import { textIn } from "../../../src/clients/content.ts";
import type { SessionEvent } from "../api/types.ts";
import { Markdown } from "../parts/markdown.tsx";

export function Message({ event, queued }: { event: SessionEvent; queued?: boolean }): ReactNode {
  if (event.type === "agent.message")
    return (
      <div className="message agent">
        <Markdown text={textIn(event.content)} />
      </div>
    );
  if (event.type !== "user.message") return null;
  const attached = event.content.flatMap((block) =>
    block.type === "document" ? [block.title ?? "Document"] : block.type === "image" ? ["Image"] : [],
  );
  return (
    <div className="message user" dir="auto" title={`From ${event.actor}`}>
      {attached.length > 0 && <span className="chip">{attached.join(", ")}</span>}
      {textIn(event.content)}
      {queued && <small>Queued until the turn before it ends</small>}
    </div>
  );
}
