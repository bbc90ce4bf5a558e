import { afterAll, expect, test, vi } from "vitest";

const BUBBLEWRAP = "../../src/sandbox/bubblewrap.ts";

// Test files share their modules.
afterAll(() => {
  vi.doUnmock(BUBBLEWRAP);
  vi.resetModules();
});

test("a script ends with all that it started, even if its sandbox does not die with bubblewrap", async () => {
  const real = await import(BUBBLEWRAP);
  vi.resetModules();
  vi.doMock(BUBBLEWRAP, () => ({
    ...real,
    bubblewrap: (...args) => real.bubblewrap(...args).filter((word) => word !== "--die-with-parent"),
  }));
  const { detectSandbox, probe } = await import("../../src/sandbox/sandbox.ts");
  const text = "(sleep 20; echo outlived) & echo failed; exit 1";
  expect(await probe(await detectSandbox(true, []), { text })).toEqual({ ok: false, output: "failed\n" });
});
