import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SILENCE_MS, watchSilence } from "./silence.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const asks = { type: "session.status_idle", stop_reason: { type: "requires_action" } };
const error = (type) => ({ type: "session.error", error: { retry_status: { type } } });

function afterSilence(...streamed) {
  const check = watchSilence("s0");
  check(streamed);
  vi.advanceTimersByTime(SILENCE_MS + 1);
  return () => check([...streamed, { type: "user.message" }]);
}

test("the crash test fails on a long silence, unless the last event says what the session waits for", () => {
  expect(afterSilence({ type: "session.status_running" })).toThrow("said nothing");
  expect(afterSilence(asks, { type: "user.tool_confirmation" })).toThrow("said nothing");
  expect(afterSilence(error("exhausted"))).toThrow("said nothing");
  expect(afterSilence(asks)).not.toThrow();
  expect(afterSilence(error("retrying"))).not.toThrow();
});
