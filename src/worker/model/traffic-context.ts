import type { Queries } from "../../db/database.ts";
import type { Draft } from "../../egress/conversation/draft.ts";
import type { RequestBody } from "../../egress/conversation/messages.ts";
import type { ModelRequest } from "../../egress/model-proxy.ts";
import type { Provider } from "../../egress/providers/provider.ts";
import type { ProviderFor } from "../../egress/providers/providers.ts";
import type { Lease } from "../../sessions/dispatch/lease.ts";
import type { Preview } from "../../sessions/log/events.ts";
import type { Prices } from "../../tenants/prices.ts";
import type { LateCharges } from "../chores/late-charges.ts";
import type { TurnWatch } from "../turn/turn-watch.ts";
import type { Work } from "../turn/work.ts";
import type { Conversation } from "./conversation.ts";
import type { ThreadRun } from "./thread-run.ts";

export interface TrafficContext {
  lease: Lease;
  work: Work;
  conversation: Conversation;
  queries: Queries;
  lateCharges: LateCharges;
  providerFor: ProviderFor;
  prices: Prices;
  recordRequests?: boolean | undefined;
  watch: TurnWatch;
  preview(preview: Preview): void;
  interrupted(): boolean;
  /** Aborted when the turn's calls are to stop. */
  tools: AbortSignal;
  /** Called when `stalled` may have changed. */
  changed(): void;
  /** Called when something could not be recorded. */
  fail(error: unknown): undefined;
}

/** One request to the provider. Without a draft, the body goes out as it came. */
export interface Attempt {
  request: ModelRequest & { body: RequestBody };
  provider: Provider;
  draft: Draft | undefined;
  /** The subagent that it says it is for. That decides whose usage it counts as, but not the session's total. */
  run: ThreadRun | undefined;
}
