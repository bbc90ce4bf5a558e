import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ConnectionLog, type Count } from "./connection-log.ts";
import type { Attempt } from "./network-proxy.ts";

const HOUR = 3_600_000;
beforeEach(() => void vi.useFakeTimers({ now: Date.UTC(2026, 0, 1) }));
afterEach(() => void vi.useRealTimers());

/** One session's records, and a way to start a process for it. */
function session() {
  const [rows, counts] = [[] as (Attempt & { at: number })[], [] as Count[]];
  const records = {
    readSince: vi.fn(async (time: Date) => rows.filter(({ at }) => at >= time.getTime())),
    write: vi.fn(async (connection: Attempt) => void rows.push({ ...connection, at: Date.now() })),
    writeCount: vi.fn(async (count: Count) => void counts.push(count)),
  };
  const sum = (outcome: "allowed" | "denied") => counts.reduce((total, count) => total + count[outcome], 0);
  return { rows, counts, records, sum, start: () => new ConnectionLog(records, () => {}) };
}

const allowed = (n = 0) => ({ host: `h${n}.example`, port: 443 });
const denied = (n = 0) => ({ host: `h${n}.example`, port: n, reason: "Not in the network." });

async function attempt(log: ConnectionLog, times: number, connection: (n: number) => Attempt) {
  for (let n = 0; n < times; n++) await log.record(connection(n));
}

test("a day of refused attempts on ever new hosts makes a thousand records and a few counts, which add up", async () => {
  const { rows, counts, sum, start } = session();
  const log = start();
  for (let minute = 0; minute < 23 * 60; minute++) {
    await attempt(log, 10, (n) => denied(10 * minute + n));
    await vi.advanceTimersByTimeAsync(60_000);
  }
  expect(counts.length).toBeGreaterThan(20);
  await log.close();
  expect([rows.length, sum("denied"), sum("allowed")]).toEqual([1000, 12_800, 0]);
  expect(counts.length).toBeLessThan(30);
  expect(counts.at(-2)?.destinations).toHaveLength(20);
});

test("past the thousand, no connection to a new allowed host is made until its one record is written", async () => {
  const { rows, counts, records, start } = session();
  const log = start();
  await attempt(log, 1000, denied);
  records.write.mockRejectedValueOnce(new Error("down"));
  const together = await Promise.allSettled([log.record(allowed()), log.record(allowed())]);
  expect(together.map(({ status }) => status)).toEqual(["rejected", "rejected"]);
  await attempt(log, 5, () => allowed());
  await log.close();
  expect(rows.slice(1000)).toMatchObject([allowed()]);
  expect(counts).toEqual([{ allowed: 4, denied: 1, destinations: [{ ...allowed(), allowed: 4, denied: 1 }] }]);
});

test("a new process goes on from the session's records, and a new day starts afresh", async () => {
  const { rows, start } = session();
  await attempt(start(), 10_000, allowed);
  const log = start();
  await log.record(allowed(7));
  await log.record(denied());
  await expect(log.record(allowed(10_000))).rejects.toThrow("limit of 10000");
  expect(rows).toHaveLength(10_000);
  await vi.advanceTimersByTimeAsync(24 * HOUR);
  await log.record(allowed(10_000));
  expect(rows).toHaveLength(10_001);
});

test("a fault of the database loses no count, and does not outlast itself", async () => {
  const { records, sum, start } = session();
  const log = start();
  records.readSince.mockRejectedValueOnce(new Error("down"));
  await expect(log.record(allowed())).rejects.toThrow("down");
  await attempt(log, 1003, denied);
  records.writeCount.mockRejectedValueOnce(new Error("down"));
  await vi.advanceTimersByTimeAsync(HOUR);
  expect(sum("denied")).toBe(3);
});

test("a record holds no more of a host than a name can be", async () => {
  const { rows, start } = session();
  const host = "x".repeat(16_000);
  await start().record({ host, port: 80, reason: `${host} is not in the network.` });
  expect(JSON.stringify(rows).length).toBeLessThan(1000);
});
