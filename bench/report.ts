export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 20);

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
export const median = (samples) => percentile(samples, 0.5);

/** Takes one sample of each in turn, starting each round with another, after one round that is not counted. */
export async function interleaved(samplers, rounds = ROUNDS) {
  const names = Object.keys(samplers);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      const sample = await samplers[name]();
      if (round > 0) samples[name].push(sample);
    }
  }
  return samples;
}

export function show(title, samples) {
  const figures = Object.entries(samples).map(
    ([name, list]) => `${name} ${median(list).toFixed(1)} / ${percentile(list, 0.95).toFixed(1)}`,
  );
  console.log(`${title}, p50 / p95 in ms: ${figures.join("; ")}`);
}

export function judge(what, figure, target, unit = "×") {
  console.log(
    `  ${what}: ${figure.toFixed(2)}${unit} (target ${target}${unit}) ${figure <= target ? "met" : "MISSED"}`,
  );
}

/** `targets` gives, for each other system, the most that Tenantry's median may be of its. */
export function compare(title, samples, targets) {
  show(title, samples);
  for (const [name, target] of Object.entries(targets))
    judge(`against ${name}`, median(samples.tenantry) / median(samples[name]), target);
}
