import { type ReactNode, useEffect } from "react";
import { post } from "../api/client.ts";
import { isHidden } from "../api/errors.ts";
import type { Handoff } from "../api/types.ts";
import { useEvents } from "../api/use-events.ts";
import { Composer } from "../chat/composer.tsx";
import { clearSent, type Draft } from "../chat/draft.ts";
import { Thread } from "../chat/thread.tsx";
import { visible } from "../format.ts";
import { ActionButton } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";
import { go } from "../parts/place.ts";
import { Empty, Loaded, Offline, PageHead, Problem } from "../parts/states.tsx";
import { handoffPath, nameOf, useHandoff } from "./handoff.ts";

/** Where staff read a conversation, take it, answer and give it back. */
export function Desk({ id }: { id: string }): ReactNode {
  const log = useEvents(id);
  const handoff = useHandoff(id, log.events);
  const { value, reload, act } = handoff;
  // Staff lose sight of the log when a handoff ends, maybe before the event that says so.
  useEffect(() => {
    if (log.error) reload();
  }, [log.error, reload]);
  const { user } = useMe();
  const mine = value?.status === "taken" && value.taken_by === user;
  const ended = value?.status === "none" || isHidden(handoff.error);

  const draftName = `handoff ${id}`;
  const send = async (draft: Draft): Promise<void> => {
    await post(`${handoffPath(id)}/messages`, { text: draft.text }, draft.key);
    clearSent(draftName, draft);
  };
  const giveBack = async (): Promise<void> => {
    await post(`${handoffPath(id)}/return`);
    go("handoffs");
  };
  if (ended)
    return (
      <Empty title="This conversation does not need a person now">
        <a href="#/handoffs">Back to the queue</a>
      </Empty>
    );
  return (
    <div className="chat">
      <PageHead title={value?.title || "Handoff"} subtitle={value && `${visible(value.user)} with ${value.agent}`}>
        {mine && <ActionButton act={giveBack}>Give back</ActionButton>}
        <a className="button" href="#/handoffs">
          Queue
        </a>
      </PageHead>
      <Thread log={log}>
        <Problem error={log.error} />
      </Thread>
      <footer className="stack">
        <Loaded data={handoff}>
          {(known) =>
            mine ? (
              <Composer name={draftName} send={send} notice={log.offline && <Offline />} />
            ) : (
              <Offer handoff={known} take={(body) => act("/take", body)} />
            )
          }
        </Loaded>
      </footer>
    </div>
  );
}

function Offer({ handoff, take }: { handoff: Handoff; take(body: object): Promise<unknown> }): ReactNode {
  const { status, asked_by, user, reason, can_take } = handoff;
  const taken = status === "taken";
  const asker = asked_by === "agent" ? "The assistant" : visible(user);
  return (
    <div className={`notice ${taken ? "live" : "warn"}`} role="status">
      <span>
        {taken ? `${nameOf(handoff)} has this conversation.` : `${asker} asked for a person.`}
        {reason && <q className="clamp">{visible(reason)}</q>}
      </span>
      {can_take && (
        <ActionButton
          {...(taken && { sure: `Take this conversation from ${nameOf(handoff)}?` })}
          act={() => take(taken ? { take_over: true } : {})}
        >
          {taken ? "Take over" : "Take"}
        </ActionButton>
      )}
    </div>
  );
}
