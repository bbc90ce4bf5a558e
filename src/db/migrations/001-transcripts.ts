import type { Migration } from "./index.ts";

export const transcripts: Migration = {
  name: "001-transcripts",
  statements: [
    `create table transcripts (
      id bigint generated always as identity primary key,
      project_key text not null,
      session_id text not null,
      subpath text not null,
      mtime bigint not null,
      summary json,
      unique (project_key, session_id, subpath)
    )`,
    `create table transcript_entries (
      transcript_id bigint not null references transcripts on delete cascade,
      position bigint generated always as identity,
      uuid text,
      entry json not null,
      primary key (transcript_id, position),
      unique (transcript_id, uuid)
    )`,
  ],
};
