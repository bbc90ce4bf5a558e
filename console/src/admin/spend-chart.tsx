import type { ReactNode } from "react";
import { usd } from "../format.ts";

const [WIDTH, HEIGHT] = [600, 160];

/** Each day's spend as a bar and the month's total so far as a line, against the budget if that is in sight. */
export function SpendChart({
  daily,
  elapsed,
  budget,
}: {
  daily: number[];
  elapsed: number;
  budget: number | undefined;
}): ReactNode {
  const totals = daily.map((_, day) => daily.slice(0, day + 1).reduce((sum, cost) => sum + cost));
  const spent = totals.at(-1) ?? 0;
  // A budget far above the spend would flatten the chart. The meter above shows it.
  const line = budget !== undefined && budget <= spent * 10 ? budget : undefined;
  const top = Math.max(spent, line ?? 0, 1e-4);
  const step = WIDTH / daily.length;
  const y = (cost: number): number => HEIGHT - (cost / top) * (HEIGHT - 4);
  return (
    <figure className="chart">
      <small>{usd(top)}</small>
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Spend by day, ${usd(spent)} in all`}
      >
        {[...daily.entries()].map(([day, cost]) => (
          <rect key={day} x={(day + 0.15) * step} y={y(cost)} width={step * 0.7} height={HEIGHT - y(cost)}>
            <title>{`Day ${day + 1}: ${usd(cost)}`}</title>
          </rect>
        ))}
        <polyline
          points={totals
            .slice(0, elapsed)
            .map((total, day) => `${(day + 0.5) * step},${y(total)}`)
            .join(" ")}
        />
        {line !== undefined && <line x1={0} x2={WIDTH} y1={y(line)} y2={y(line)} />}
      </svg>
      <figcaption className="row spread">
        <small>1</small>
        <small>Bars: each day, in UTC. Line: the month so far.{line !== undefined && " Dashes: the budget."}</small>
        <small>{daily.length}</small>
      </figcaption>
    </figure>
  );
}
