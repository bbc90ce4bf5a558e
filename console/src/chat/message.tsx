import type { ReactNode } from "react";
import { textIn } from "../../../src/clients/content.ts";
import { download } from "../api/client.ts";
import { isHidden } from "../api/errors.ts";
import type { SessionEvent } from "../api/types.ts";
import { visible } from "../format.ts";
import { nameOf } from "../handoffs/handoff.ts";
import { ActionButton } from "../parts/form.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { mountedIn } from "./mounted.ts";

type Block = Extract<SessionEvent, { type: "user.message" }>["content"][number];

interface MessageProps {
  event: SessionEvent;
  queued?: boolean;
  /** Whether the viewer may open its attachments. */
  downloads?: boolean;
}

function fileIn(block: Block): { id: string | undefined; name: string } | undefined {
  if (block.type === "text") return mountedIn(block.text);
  if (block.type !== "document" && block.type !== "image") return undefined;
  const id = block.source.type === "file" ? block.source.file_id : undefined;
  return { id, name: block.type === "image" ? "Image" : (block.title ?? "Document") };
}

const open = (id: string): Promise<void> =>
  download(id).catch((error: Error) => {
    throw isHidden(error) ? new Error("This file is gone, or is not yours to open.") : error;
  });

export function Message({ event, queued, downloads }: MessageProps): ReactNode {
  // Only the event's own field gives this frame, which no Markdown can draw.
  if (event.type === "agent.message" && event.person)
    return (
      <div className="message person">
        <header>
          <bdi>{nameOf({ name: event.person.name, taken_by: event.actor })}</bdi>{" "}
          <span className="badge live">Person</span>
        </header>
        <p className="words" dir="auto">
          {textIn(event.content)}
        </p>
      </div>
    );
  if (event.type === "agent.message")
    return (
      <div className="message agent">
        <Markdown text={textIn(event.content)} />
        {event.stopped && <span className="badge">Stopped before the end</span>}
      </div>
    );
  if (event.type !== "user.message") return null;
  return (
    <div className="message user" dir="auto" title={`From ${event.actor}`}>
      {event.content
        .flatMap((block) => fileIn(block) ?? [])
        .map(({ id, name }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a message never changes, and may hold a file twice.
          <span key={index} className="chip">
            {id && downloads ? <ActionButton act={() => open(id)}>{visible(name)}</ActionButton> : visible(name)}
          </span>
        ))}
      {textIn(event.content.filter((block) => !fileIn(block)))}
      {queued && <small>Queued until the turn before it ends</small>}
    </div>
  );
}
