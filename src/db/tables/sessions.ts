import type { ColumnType, Generated } from "kysely";
import type { Json, OptionalJson } from "../json.ts";
import type { SessionPackages } from "./environments.ts";
import type { AgentSpec, Overrides, ToolSpec } from "./records.ts";
import type { Resource } from "./resources.ts";
import type { Principal } from "./tenants.ts";

export type SessionStatus = "idle" | "running" | "rescheduling" | "terminated";

/** The agent as the model last got it, or as it was when the session was created. */
export interface AgentSnapshot extends AgentSpec {
  /** For an agent of the config, the parts that an admin replaced. The rest is then only for display. Null for a tenant's agent. */
  overrides: Overrides | null;
}

/** What the config's functions gave for a session. */
export interface Computed {
  model?: string;
  system?: string;
  /** Folders, as the function named them. */
  skills?: string[];
  network?: string[];
  /** Encrypted JSON in the config's own form, since headers hold secrets. */
  mcp?: string;
  /** What each tool's `available` said. */
  tools?: Record<string, boolean>;
  /** The same for its roster's members of the config. False for one that is not available. */
  members?: Record<string, Computed | false>;
}

/** The work on one user message or notice, from when a worker takes it up until it ends. */
export interface Turn {
  /** Also the uuid of the prompt in the transcript. */
  id: string;
  /** The `user.message` or `session.notice` that started it. */
  eventId: string;
  sender: Principal;
  /** Since when it has been running, in epoch milliseconds. */
  runningSince: number;
  /** The session's `active_ms` when it began. */
  activeBefore: number;
  /** How often its process or worker was lost since its last step. */
  crashes: number;
  /** How often the provider has had it wait since its last step. */
  delays?: number;
  /** How often it has waited for a file store or an MCP server since then. */
  retries?: number;
  /** Set by an earlier release, which kept the process of a turn that waited inside a subagent. */
  pinned?: boolean;
  /** What the model hears ahead of the message: the session's `unheard`, as the turn began. */
  news?: string[];
}

/** A call that outlasts its turn, until its outcome has been passed on. */
export interface BackgroundCall {
  /** Its tool-use id. */
  call: string;
  /** The tool-use event that waits for an answer. Null once it has one, and a worker must see to the call. */
  waitsOn: string | null;
  /** How often a worker has set about running it since. */
  attempts: number;
}

export type Lifecycle = "ephemeral" | "long-running" | "hybrid" | "multi-agent";

export interface Tokens {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens: number;
  cache_write_5m_tokens: number;
  cache_write_1h_tokens: number;
}

/** Uses of the tools that the provider runs. */
export interface ServerToolUse {
  web_search_requests: number;
  web_fetch_requests: number;
}

/** The columns that say what a session is doing, and who has it. */
export interface SessionState {
  status: SessionStatus;
  turn: Turn | null;
  active_ms: number;
  /** Whether its turn waits for a budget to be raised. */
  capped: boolean;
  /** Whether it counts against its tenant's `concurrent_turns`. */
  slot: boolean;
  /** Since when it has waited for a slot. */
  queued_at: Date | null;
  /** Until when its turn waits to be tried again, with no process. */
  retry_at: Date | null;
  archived_at: Date | null;
  background: BackgroundCall[] | null;
  /** The ids of the events and calls that the model has yet to hear of, oldest first. */
  unheard: string[] | null;
  /** Whether a person has the conversation. */
  handed_off: boolean;
  /** Whether a worker should hold it. */
  due: boolean;
  /** The worker that took it last and has not released it. */
  holder: string | null;
  epoch: number;
}

/** Only `sessions/state/apply.ts` writes these. */
type StateColumns = { [Column in keyof SessionState]: ColumnType<SessionState[Column], never, never> };

export interface SessionTables {
  sessions: StateColumns & { [Count in keyof (Tokens & ServerToolUse)]: Generated<number> } & {
    id: string;
    position: Generated<number>;
    tenant_id: string;
    user_id: string;
    agent_id: string;
    agent_version: number;
    agent: Json<AgentSnapshot>;
    /** A hash of the prompt, model and tools. Null on a session that has not run since revisions were kept. */
    revision: string | null;
    computed: OptionalJson<Computed>;
    /** The ids of the uploaded skills' versions in `agent`, which a trigger sets. Null for none. */
    skill_versions: string[] | null;
    environment_id: string;
    /** Its environment's hosts when it was created. Null for the default environment. */
    network: OptionalJson<string[]>;
    /** Its environment's, when it was created. */
    packages: OptionalJson<SessionPackages>;
    vault_ids: string[];
    resources: OptionalJson<Resource[], never>;
    deployment_id: string | null;
    /** Its agent's, when it was created. */
    lifecycle: Lifecycle;
    team: string | null;
    /** Stands for the tenant, the user and the team's name together. */
    team_key: string | null;
    title: OptionalJson<string>;
    metadata: Json<Record<string, string>>;
    /** The Agent SDK's id for the session. A fork keeps it, since paths in the conversation hold it. */
    transcript_id: Generated<string>;
    /** For a fork: the session that it comes from, through any other forks. */
    origin_id: string | null;
    /** Whether it has a `system.message` that came with no user message. */
    annotated: Generated<boolean>;
    /** Whether all that waits on a person or a client does so in the background. */
    async_tools: Generated<boolean>;
    /** Whether its requests go without the Agent SDK's own text. False if it is older than that. */
    trimmed: Generated<boolean>;
    /** For a front end's chat: stands for its tenant, user, agent and id together. */
    chat_key: string | null;
    /** The tools that its front end last offered. */
    client_tools: OptionalJson<ToolSpec["client"]>;
    last_seq: Generated<number>;
    budget_cents: number | null;
    cost_nanos: Generated<number>;
    created_at: Generated<Date>;
    updated_at: Generated<Date>;
  };
  /** `exchanges` counts its sessions' messages to each other since a person last sent one. */
  teams: { key: string; tenant_id: string; exchanges: Generated<number> };
  /** The conversations that wait for a person, or that one has. */
  handoffs: {
    session_id: string;
    position: Generated<number>;
    tenant_id: string;
    role: string;
    /** Null if the person stepped in unasked. */
    asked_by: "agent" | "user" | null;
    reason: OptionalJson<string>;
    taken_by: string | null;
    /** What the customer sees them called. */
    name: string | null;
    created_at: Generated<Date>;
    taken_at: Date | null;
  };
  workers: { id: string; agents: string[]; seen_at: Date };
  events: {
    session_id: string;
    seq: number;
    id: string;
    type: string;
    body: Json<unknown>;
    /** Who sent a user event. */
    sender: OptionalJson<Principal>;
    created_at: Generated<Date>;
    /** Null while a user event waits in the inbox. */
    processed_at: Date | null;
    /** Null for the primary thread's. */
    thread_id: string | null;
  };
}
