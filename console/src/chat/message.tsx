import type { ReactNode } from "react";
import type { SessionEvent } from "../api/types.ts";
import { Markdown } from "../parts/markdown.tsx";

export function textIn(content: readonly { type: string; text?: string }[] | undefined): string {
  return (content ?? []).flatMap(({ type, text }) => (type === "text" ? [text] : [])).join("\n");
}

export function Message({ event }: { event: SessionEvent }): ReactNode {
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
    </div>
  );
}
