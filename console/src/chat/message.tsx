import type { ReactNode } from "react";
import { textIn } from "../../../src/clients/content.ts";
import { download, saveAs } from "../api/client.ts";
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
  /** Where its attachments are, if that need not be the tab's own tenant. */
  tenant?: string;
}

interface Attached {
  name: string;
  open?(tenant: string | undefined): Promise<void>;
}

const stored = (id: string, name: string): Attached => ({
  name,
  open: (tenant) =>
    download(id, tenant).catch((error: Error) => {
      throw isHidden(error) ? new Error("This file is gone, or is not yours to open.") : error;
    }),
});

function fileIn(block: Block): Attached | undefined {
  const mounted = block.type === "text" && mountedIn(block.text);
  if (mounted) return stored(mounted.id, mounted.name);
  if (block.type !== "document" && block.type !== "image") return undefined;
  const { source } = block;
  const title = block.type === "document" ? block.title : undefined;
  const name = title ?? (block.type === "image" ? "Image" : "Document");
  if (source.type === "file") return stored(source.file_id, name);
  if (source.type === "url") return { name };
  const content = (): BlobPart =>
    source.type === "text" ? source.data : Uint8Array.from(atob(source.data), (byte) => byte.charCodeAt(0));
  const ending = source.type === "text" ? "txt" : source.media_type.split("/")[1];
  return {
    name,
    open: async () => saveAs(name.endsWith(`.${ending}`) ? name : `${name}.${ending}`, new Blob([content()])),
  };
}

export function Message({ event, queued, tenant }: MessageProps): ReactNode {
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
        .map(({ name, open }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: a message never changes, and may hold a file twice.
          <span key={index} className="chip">
            {open ? <ActionButton act={() => open(tenant)}>{visible(name)}</ActionButton> : visible(name)}
          </span>
        ))}
      {textIn(event.content.filter((block) => !fileIn(block)))}
      {queued && <small>Queued until the turn before it ends</small>}
    </div>
  );
}
