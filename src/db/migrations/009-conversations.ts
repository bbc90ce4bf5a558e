import type { Migration } from "./index.ts";

const SERVER_TOOLS = `
  add web_search_requests bigint not null default 0,
  add web_fetch_requests bigint not null default 0`;

export const conversations: Migration = {
  name: "009-conversations",
  statements: [
    `create table exchanges (
      session_id text not null references sessions on delete cascade,
      position integer not null,
      exchange json not null,
      primary key (session_id, position)
    )`,
    `create table mcp_listings (
      session_id text not null references sessions on delete cascade,
      server text not null,
      tools json not null,
      primary key (session_id, server)
    )`,
    `alter table sessions add revision text, add retry_at timestamptz(3), ${SERVER_TOOLS}`,
    "create index on sessions (retry_at) where retry_at is not null",
    `alter table model_requests ${SERVER_TOOLS}`,
  ],
};
