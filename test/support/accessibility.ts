import axe from "axe-core";
import { expect } from "vitest";

/** Fails on any breach of axe-core's rules for WCAG 2.2 AA and its best practices, in the page as it is now. */
export async function expectAccessible(page) {
  if (!(await page.evaluate("Boolean(window.axe)"))) await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate(() =>
    window.axe.run({
      runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"],
      resultTypes: ["violations"],
    }),
  );
  expect(passes.length).toBeGreaterThan(0);
  const faults = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
  );
  expect(faults, page.url()).toEqual([]);
}
