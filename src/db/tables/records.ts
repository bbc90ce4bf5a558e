import type { Generated } from "kysely";
import type { WebOptions } from "../../config/web.ts";
import type { Json } from "../json.ts";
import type { CredentialBody } from "./credentials.ts";
import type { EnvironmentBody } from "./environments.ts";
import type { MemoryBodies } from "./memory.ts";
import type { WantedResource } from "./resources.ts";
import type { Principal } from "./tenants.ts";

export interface ToolChoice {
  enabled: boolean;
  /** Undefined only in a request, for an MCP toolset that does not say. */
  ask: boolean | undefined;
  /** For web_fetch and web_search. */
  web?: WebOptions;
}

export interface Toolset {
  all: ToolChoice;
  each: ({ name: string } & ToolChoice)[];
}

export interface ToolSpec {
  builtins: Toolset | null;
  servers: ({ server: string } & Toolset)[];
  client: { name: string; description: string; schema: { type: "object"; [keyword: string]: unknown }; ask: boolean }[];
}

export type Effort = "low" | "medium" | "high" | "xhigh" | "max";

export interface RosterEntry {
  id: string;
  version: number;
  ofConfig?: true;
  /** Set in a session's copy. For an agent of the config it is only for display. */
  spec?: AgentSpec;
}

/** Whom an agent can delegate to. */
export interface Roster {
  /** The form that it was sent in, and is shown in. */
  type: "coordinator" | "multiagent_20261001";
  agents: (RosterEntry | "self")[];
  /** Whether it can also start an agent that has only the prompt that it writes. */
  inline: boolean;
  /** A model. */
  advisor: string | null;
}

/** An agent as a tenant can write one. */
export interface AgentSpec {
  name: string;
  description: string | null;
  model: { id: string; effort?: Effort | undefined };
  system: string | null;
  tools: ToolSpec;
  mcp: { name: string; url: string }[];
  /** `version` is "latest" or a version's id. A session's is always an id. */
  skills: { id: string; version: string }[];
  multiagent?: Roster;
}

export type Overrides = Partial<Pick<AgentSpec, "model" | "system" | "tools" | "mcp" | "skills">>;

type Metadata = Record<string, string>;

/** What a session is started from, by a client or by a schedule. `Event` is a user message. */
export interface SessionPlan<Event = unknown> {
  agent: { id: string; version?: number | undefined; overrides?: Overrides | undefined };
  environment_id: string;
  /** In cents. */
  budget: number | null;
  vault_ids: string[];
  resources: WantedResource[];
  initial_events: Event[];
  async_tools?: boolean | undefined;
}

export interface RecordBodies extends MemoryBodies {
  agent: { spec: AgentSpec; version: number; metadata: Metadata };
  /** Tagged with its number. */
  agent_version: RecordBodies["agent"];
  environment: EnvironmentBody;
  skill: { display_name: string; latest: string };
  /** Its files are the tree of the same id. */
  skill_version: { name: string; description: string; bytes: number };
  vault: { display_name: string; metadata: Metadata };
  credential: CredentialBody;
  /** While it is enabled, tagged with its events. Its secret signs deliveries. */
  webhook: { name: string; description: string; url: string; enabled_events: string[]; state: "enabled" | "disabled" };
  /** Tagged with its agent's id and its status. */
  deployment: {
    name: string;
    description: string | null;
    metadata: Metadata;
    plan: SessionPlan & { agent: { version: number } };
    owner: Principal;
    schedule: { expression: string; timezone: string } | null;
    paused: boolean;
    /** Its next few times. */
    upcoming?: string[];
    last_run_at: string | null;
  };
  /** Tagged with its trigger and with "error" or "ok". */
  deployment_run: {
    agent: { id: string; version: number };
    scheduled_at: string | null;
    session_id: string | null;
    error: string | null;
  };
}

export type RecordKind = keyof RecordBodies;

export interface RecordTables {
  /** What a tenant's admins define through the API. */
  records: {
    id: string;
    position: Generated<number>;
    tenant_id: string;
    kind: RecordKind;
    parent_id: string | null;
    /** Set on a user's own credential, which is in no vault. */
    user_id: string | null;
    /** What lists filter on. PostgreSQL cannot look inside JSON that holds a NUL. */
    tags: string[];
    body: Json<unknown>;
    /** Encrypted. */
    secret: string | null;
    /** When a deployment runs next. */
    due_at: Date | null;
    /** Until when one worker has the right to refresh a credential. */
    claimed_until: Date | null;
    created_at: Generated<Date>;
    updated_at: Generated<Date>;
    archived_at: Date | null;
  };
  /** The operator's webhooks, which belong to no tenant. A migration that changes `records` must change this alike. */
  operator_records: RecordTables["records"];
  /** Those whose tree is kept, since a session may pin them. */
  deleted_skill_versions: { id: string; tenant_id: string; name: string };
  /** Webhook events, from the commit that causes one until it is a job. `owner` is the webhook's. */
  outbox: {
    position: Generated<number>;
    webhook_id: string;
    tenant_id: string;
    owner: string | null;
    event: Json<{ id: string }>;
  };
}
