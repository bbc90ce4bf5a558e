import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

const SECONDS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800];

/** One server's metrics. No label takes a value that a tenant can choose. */
export class Metrics {
  readonly registry = new Registry();
  readonly turn = this.#histogram("turn_seconds", "Running time of turns.", "agent", "stop");
  readonly firstToken = this.#histogram(
    "first_token_seconds",
    "From a message being stored to the model's first output.",
    "agent",
  );
  readonly queueWait = this.#histogram("queue_wait_seconds", "From a message being stored to its turn beginning.");
  readonly verdicts = this.#counter("gate_verdicts_total", "Verdicts of the gate.", "verdict");
  readonly observed = this.#counter(
    "gate_observed_total",
    "What rules in observe mode would have done.",
    "rule",
    "verdict",
  );
  readonly tokens = this.#counter("tokens_total", "Tokens that the provider counted.", "model", "kind");
  readonly cost = this.#counter("cost_usd_total", "The price of those tokens.", "model");
  readonly serverTools = this.#counter("server_tool_uses_total", "Uses of tools that the provider runs.", "tool");
  readonly modelRequests = this.#counter("model_requests_total", "Requests for a model.", "provider", "outcome");
  readonly refusals = this.#counter(
    "model_refused_requests_total",
    "Requests refused as invalid or too large.",
    "cause",
  );
  readonly droppedThinking = this.#counter(
    "thinking_stripped_blocks_total",
    "Thinking blocks that a conversation went on without.",
    "cause",
  );
  readonly faults = this.#counter("worker_faults_total", "Errors that a worker went on after.", "where");
  readonly deliveries = this.#counter("deliveries_total", "Attempts at a webhook or a notice.", "channel", "outcome");
  readonly secrets = this.#counter("secrets_total", "What the network proxy did about secrets.", "outcome");
  readonly memorySetbacks = this.#counter(
    "memory_setbacks_total",
    "Changes by agents that a store did not take.",
    "kind",
  );
  readonly installs = this.#histogram("package_install_seconds", "Running time of installs of packages.", "outcome");
  readonly mirrorFailures = this.#counter("mirror_failures_total", "Failed attempts to store a transcript.");
  readonly requests = this.#counter("http_requests_total", "Answers of the gateway.", "route", "status");
  readonly strayErrors = this.#counter("stray_errors_total", "Errors that the config's code left uncaught.", "source");
  #started = false;

  /** Adds a gauge that is read at each scrape, in the place of any that has its name. */
  gauge(name: string, help: string, read: () => number | Promise<number>): void {
    this.registry.removeSingleMetric(`tenantry_${name}`);
    const gauge: Gauge = new Gauge({
      name: `tenantry_${name}`,
      help,
      registers: [this.registry],
      collect: async () => gauge.set(await read()),
    });
  }

  scrape(): Promise<string> {
    // These sample the event loop all the time, so a server that nobody scrapes goes without.
    if (!this.#started) collectDefaultMetrics({ register: this.registry });
    this.#started = true;
    return this.registry.metrics();
  }

  #histogram(name: string, help: string, ...labelNames: string[]): Histogram {
    return new Histogram({ name: `tenantry_${name}`, help, labelNames, buckets: SECONDS, registers: [this.registry] });
  }

  #counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `tenantry_${name}`, help, labelNames, registers: [this.registry] });
  }
}
