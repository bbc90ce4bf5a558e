import { createHash } from "node:crypto";
import { expect } from "vitest";
import { defer } from "./cleanup.ts";

const digest = ({ model, system, tools }, messages) =>
  createHash("sha256")
    .update(
      JSON.stringify([model, system, tools, messages], (key, value) => (key === "cache_control" ? undefined : value)),
    )
    .digest("hex");

/**
 * Follows a model's requests, and notes each that was refused or that does more than add to the exchange before it. It
 * compares text, and trusts no signature. Sessions are told apart by their first message.
 */
export function continuity(kinds = ["main"]) {
  const faults: string[] = [];
  const exchanges = new Set();
  const latest = new Map();
  let unanswered = [];

  function add(request) {
    for (const { body, reply } of unanswered.filter(({ reply }) => reply))
      exchanges.add(digest(body, [...body.messages, { role: "assistant", content: reply }]));
    unanswered = [...unanswered.filter(({ reply }) => !reply), request];

    const { body, messages, refused, prompt, kind } = request;
    if (refused) faults.push(`${prompt}: ${refused}`);
    if (!kinds.includes(kind)) return;
    const upTo = (count: number) => digest(body, messages.slice(0, count));
    const known = messages.findLastIndex(({ role }) => role === "assistant") + 1;
    if (known > 0 && !exchanges.has(upTo(known))) faults.push(`${prompt}: it extends no exchange`);
    const session = messages[0].content.find(({ text }) => !text?.startsWith("<system-reminder>"))?.text?.trim();
    const before = latest.get(session);
    if (before && upTo(before.known) !== before.digest) faults.push(`${prompt}: it changes what was sent before`);
    if (known > 0) latest.set(session, { known, digest: upTo(known) });
  }
  return { faults, add };
}

export function faultsIn(requests, kinds?: string[]): string[] {
  const { faults, add } = continuity(kinds);
  requests.forEach(add);
  return faults;
}

/** Tenantry recovers from most refusals, so without this a test would pass in spite of them. */
export function expectNoRefusal(model): void {
  defer(() => assertNoRefusal(model.requests));
}

export function assertNoRefusal(requests): void {
  expect(
    requests.flatMap(({ refused }) => refused ?? []),
    "refused model requests",
  ).toEqual([]);
}
