import { type Span, SpanKind } from "@opentelemetry/api";
import type { Agent } from "../../agents/agent.ts";
import type { Turn } from "../../db/tables/sessions.ts";
import type { Draft } from "../../egress/conversation/draft.ts";
import type { ProviderFailure } from "../../egress/failure.ts";
import type { Outcome } from "../../egress/forward.ts";
import type { Provider } from "../../egress/providers/provider.ts";
import type { CallRequest } from "../../gate/call-request.ts";
import type { Session } from "../../sessions/session.ts";
import type { MeteredRequest } from "../../sessions/spend/meter.ts";
import { endSpan } from "../../telemetry/tracing.ts";
import { NANOS_PER_USD } from "../../tenants/prices.ts";
import type { WorkerContext } from "../context.ts";

/** Tenants can make any number of agents, so theirs share one label. */
export const agentLabel = ({ agent, agent_id }: Session): string => (agent.overrides ? agent_id : "tenant");

function outcomeOf(failure: ProviderFailure | undefined): string {
  if (!failure) return "ok";
  if (failure.status === 401 || failure.status === 403) return "denied";
  return failure.status === 429 || failure.status === 529 ? "throttled" : "failed";
}

type EndRequest = (metered: MeteredRequest, outcome: Outcome, draft: Draft | undefined) => void;

/** The spans and metrics of one process's share of a turn, in OpenTelemetry's conventions for generative AI. They hold no content. */
export class TurnWatch {
  readonly #context: WorkerContext;
  readonly #session: Session;
  readonly #span: Span;
  readonly #calls = new Map<string, Span>();
  #sentAt: number | undefined;
  /** Known from the first request on. */
  #provider: Record<string, string> = {};

  /** `sentAt` is when the message was stored, if the turn has only now begun. */
  constructor(context: WorkerContext, session: Session, agent: Agent, turn: Turn, sentAt: number | undefined) {
    this.#context = context;
    this.#session = session;
    this.#sentAt = sentAt;
    this.#span = this.#start("invoke_agent", agent.id, SpanKind.INTERNAL, turn.sender.traceparent).setAttributes({
      "gen_ai.agent.id": agent.id,
      "gen_ai.agent.name": session.agent.name,
      "gen_ai.request.model": agent.model,
    });
  }

  output(): void {
    if (this.#sentAt)
      this.#context.metrics.firstToken.observe(
        { agent: agentLabel(this.#session) },
        Math.max(0, Date.now() - this.#sentAt) / 1000,
      );
    this.#sentAt = undefined;
  }

  request(model: string, { system, label }: Provider): EndRequest {
    const { metrics, catalog, log } = this.#context;
    this.#provider = { "gen_ai.provider.name": system, "tenantry.provider": label };
    this.#span.setAttributes(this.#provider);
    const span = this.#start("chat", model, SpanKind.CLIENT, this.#span).setAttribute("gen_ai.request.model", model);
    const known = catalog.prices.has(model) || catalog.agents.get(this.#session.agent_id)?.model === model;
    const labels = { model: known ? model : "other" };
    return ({ tokens, serverTools, cost }, { response, failure }, draft) => {
      metrics.modelRequests.inc({ provider: label, outcome: outcomeOf(failure) });
      if (failure?.detail) log.warn({ provider: label, reason: failure.detail }, "a provider could not be used");
      if (!failure && draft?.fresh?.dropped) this.#dropped(draft.fresh.dropped, draft.fresh.cause);
      // The provider reports the same blocks with every request, so only the one that first sends them counts.
      const dropped = response?.input_transformations?.filter(({ type }) => type === "thinking_dropped") ?? [];
      if (draft?.adopts && dropped.length > 0) this.#dropped(dropped.length, "provider");
      for (const [kind, count] of Object.entries(serverTools))
        metrics.serverTools.inc({ tool: kind.replace("_requests", "") }, count);
      for (const [kind, count] of Object.entries(tokens))
        metrics.tokens.inc({ ...labels, kind: kind.replace("_tokens", "") }, count);
      metrics.cost.inc(labels, (cost ?? 0) / NANOS_PER_USD);
      const written = tokens.cache_write_5m_tokens + tokens.cache_write_1h_tokens;
      span.setAttributes({
        "gen_ai.response.id": response?.id,
        "gen_ai.response.model": response?.model,
        "gen_ai.response.finish_reasons": response?.stop_reason ? [response.stop_reason] : undefined,
        "gen_ai.usage.input_tokens": tokens.input_tokens + tokens.cache_read_tokens + written,
        "gen_ai.usage.output_tokens": tokens.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": tokens.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": written,
      });
      endSpan(span, failure && "model_request_failed");
    };
  }

  refused({ status, message }: ProviderFailure): void {
    const cause = status === 413 ? "size" : /thinking/.test(message) ? "thinking" : "other";
    this.#context.metrics.refusals.inc({ cause });
    this.#context.log.warn({ cause, reason: message }, "a model request was refused");
  }

  callBegins({ toolUseId, server, tool }: CallRequest): void {
    const attributes = { "gen_ai.tool.name": tool, "gen_ai.tool.call.id": toolUseId, "tenantry.tool.server": server };
    this.#calls.set(
      toolUseId,
      this.#start("execute_tool", tool, SpanKind.INTERNAL, this.#span).setAttributes(attributes),
    );
  }

  callEnds({ toolUseId }: CallRequest, failed: boolean): void {
    const span = this.#calls.get(toolUseId);
    this.#calls.delete(toolUseId);
    if (span) endSpan(span, failed ? "tool_error" : undefined);
  }

  end(errorType: string | undefined): void {
    for (const span of this.#calls.values()) span.end();
    endSpan(this.#span, errorType);
  }

  #dropped(blocks: number, cause: string): void {
    this.#context.metrics.droppedThinking.inc({ cause }, blocks);
    this.#context.log[cause === "compaction" ? "info" : "warn"]({ cause, blocks }, "earlier thinking was stripped");
  }

  #start(operation: string, subject: string, kind: SpanKind, parent: Span | string | undefined): Span {
    const { id, tenant_id } = this.#session;
    const attributes = {
      "gen_ai.operation.name": operation,
      ...this.#provider,
      "gen_ai.conversation.id": id,
      "tenantry.tenant": tenant_id,
    };
    return this.#context.tracing.start(`${operation} ${subject}`, kind, parent, attributes);
  }
}
