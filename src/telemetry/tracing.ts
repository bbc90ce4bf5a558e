import {
  type Attributes,
  ProxyTracerProvider,
  ROOT_CONTEXT,
  type Span,
  type SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";

const TRACEPARENT = /^00-([\da-f]{32})-([\da-f]{16})-([\da-f]{2})$/;

export interface Tracing {
  /** `parent` is a span, or a W3C `traceparent` from another process. */
  start(name: string, kind: SpanKind, parent: Span | string | undefined, attributes: Attributes): Span;
  /** Sends what is left. */
  close(): Promise<void>;
}

export interface TracingSettings {
  url: string;
  headers: Record<string, string>;
  service: string;
}

/** The SDK is loaded only if there is somewhere to send spans. Nothing global is set: the program that embeds a server may trace too. */
export async function startTracing(settings: TracingSettings | undefined): Promise<Tracing> {
  if (!settings) return tracingWith(new ProxyTracerProvider().getTracer("tenantry"), async () => {});
  const [{ BasicTracerProvider, BatchSpanProcessor }, { OTLPTraceExporter }, { resourceFromAttributes }] =
    await Promise.all([
      import("@opentelemetry/sdk-trace-base"),
      import("@opentelemetry/exporter-trace-otlp-http"),
      import("@opentelemetry/resources"),
    ]);
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ "service.name": settings.service }),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter(settings), { scheduledDelayMillis: 1000 })],
  });
  return tracingWith(provider.getTracer("tenantry"), () => provider.shutdown().catch(() => {}));
}

function tracingWith(tracer: Tracer, close: () => Promise<void>): Tracing {
  return {
    close,
    start(name, kind, parent, attributes) {
      const [, traceId, spanId = "", flags = ""] = (typeof parent === "string" && TRACEPARENT.exec(parent)) || [];
      const known =
        typeof parent === "object"
          ? parent.spanContext()
          : traceId && { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true };
      return tracer.startSpan(
        name,
        { kind, attributes },
        known ? trace.setSpanContext(ROOT_CONTEXT, known) : ROOT_CONTEXT,
      );
    },
  };
}

/** Undefined if the span belongs to no trace. */
export function traceparentOf(span: Span): string | undefined {
  const { traceId, spanId, traceFlags } = span.spanContext();
  return trace.isSpanContextValid(span.spanContext()) ? `00-${traceId}-${spanId}-0${traceFlags & 1}` : undefined;
}

/** A span holds the kind of an error and never its message, which can quote a conversation. */
export function endSpan(span: Span, errorType?: string): void {
  if (errorType) span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}
