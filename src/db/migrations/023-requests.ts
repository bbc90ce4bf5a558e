import type { Migration } from "./index.ts";

export const requests: Migration = {
  name: "023-requests",
  statements: [
    `create table recorded_requests (
      session_id text not null references sessions on delete cascade,
      position integer not null,
      event_id text not null,
      thread_id text,
      kind text not null,
      model text not null,
      bytes integer not null,
      previous integer,
      head_shared integer not null,
      head_rest text,
      messages_shared integer not null,
      messages_rest text,
      error json,
      created_at timestamptz(3) not null default clock_timestamp(),
      primary key (session_id, position),
      unique (session_id, event_id)
    )`,
    // The sessions that exist go on as they began, since their thinking is signed over that text. So do those that
    // an earlier release creates or forks during an upgrade, when a worker that cannot trim may still take a turn.
    "alter table sessions add trimmed boolean not null default false",
  ],
};
