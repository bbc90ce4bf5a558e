// `tenantry doctor --live`: one conversation with each model, on a server and a database that are then thrown away.
import { setMaxListeners } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { CheckedConfig } from "../../config/check.ts";
import { isRefusal } from "../../egress/failure.ts";
import type { Provider } from "../../egress/providers/provider.ts";
import { tokensOf } from "../../egress/tokens.ts";
import { type Server, serve } from "../../serve.ts";
import { costOf, NANOS_PER_CENT, type Price, priceOf, priceTable, scaled, unpriced } from "../../tenants/prices.ts";
import type { Check, Finding } from "../checks.ts";
import { modelsIn } from "../model-checks.ts";
import { stopSignal } from "../stop-signal.ts";
import { tell } from "../terminal.ts";
import { trialAgent, trialSteps } from "./conversation.ts";
import { cacheHitsIn, costIn, dollars, refusalsIn } from "./findings.ts";
import { type Relay, startRelay } from "./relay.ts";

/** A trial may cost what these do. */
const ALLOWANCE = { ...tokensOf(), input_tokens: 100_000, output_tokens: 10_000 };
const STEP_SECONDS = 120;

const limitOf = (price: Price): number => Math.ceil(costOf(price, ALLOWANCE, 0) / NANOS_PER_CENT) * NANOS_PER_CENT;

export async function* liveChecks(config: CheckedConfig, provider: Provider): AsyncGenerator<Check> {
  const prices = priceTable(config.prices);
  const { models, untried } = modelsIn(config);
  if (untried) yield { name: "live", status: "warning", detail: untried };
  if (models.length === 0) return;
  const problem = unpriced(prices, models);
  if (problem) return yield { name: "live", status: "failed", detail: problem };

  const trials = models.map((model) => ({
    model,
    price: scaled(priceOf(prices, model) as Price, provider.priceFactor(model)),
  }));
  const most = trials.reduce((sum, { price }) => sum + limitOf(price), 0);
  tell(`Trying ${models.join(", ")} at ${provider.url}. This spends at most ${dollars(most, 2)}.`);
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  void stopSignal().then(() => stop.abort());
  for (const { model, price } of trials) {
    if (stop.signal.aborted) return yield { name: "live", status: "failed", detail: "It was stopped." };
    for await (const [name, [status, detail]] of trial({ model, price, config, provider, stopped: stop.signal }))
      yield { name: `live ${name}`, status, detail: models.length > 1 ? `${model}: ${detail}` : detail };
  }
}

interface Trial {
  model: string;
  price: Price;
  config: CheckedConfig;
  provider: Provider;
  stopped: AbortSignal;
}

async function* trial({ model, price, config, provider, stopped }: Trial): AsyncGenerator<[name: string, Finding]> {
  const over = new AbortController();
  const relay = await startRelay({ provider, price, limit: limitOf(price), signal: over.signal });
  const data = await mkdtemp(join(tmpdir(), "tenantry-doctor-"));
  let server: Server | undefined;
  let step = "server";
  try {
    const variables = { TENANTRY_MODEL_URL: relay.url, TENANTRY_MODEL_KEY: relay.key };
    server = await serve(
      { agents: { trial: trialAgent(model) }, sandbox: config.sandbox },
      { data, port: 0, env: { ...variables, TENANTRY_LOG_LEVEL: "silent", TENANTRY_SPARES: "0" } },
    );
    for (const [name, run] of Object.entries(await trialSteps(server, relay.sent))) {
      step = name;
      yield [name, await inTime(run, stopped)];
    }
  } catch (error) {
    yield [step, ["failed", stopped.aborted ? "It was stopped." : causeOf(error as Error, relay)]];
  } finally {
    over.abort();
    await server?.close();
    relay.close();
    await rm(data, { recursive: true, force: true });
  }
  if (!relay.sent.some(({ response, failure }) => response || (failure && isRefusal(failure)))) return;
  yield ["refusals", refusalsIn(relay.sent)];
  if (relay.sent.filter(({ failure }) => !failure).length > 1) yield ["cache", cacheHitsIn(relay.sent)];
  yield ["cost", costIn(relay.sent, price)];
}

async function inTime(run: () => Promise<Finding>, stopped: AbortSignal): Promise<Finding> {
  stopped.throwIfAborted();
  const late = sleep(STEP_SECONDS * 1000, undefined, { signal: stopped, ref: false });
  const finding = await Promise.race([run(), late]);
  if (!finding) throw new Error(`It took more than ${STEP_SECONDS} seconds. Run again.`);
  return finding;
}

function causeOf({ message }: Error, { sent, exhausted }: Relay): string {
  const failure = sent.at(-1)?.failure?.message;
  if (!exhausted) return failure ?? message;
  return [failure ?? [], "It was stopped, since another request could have passed the most that it may spend."]
    .flat()
    .join("\n");
}
