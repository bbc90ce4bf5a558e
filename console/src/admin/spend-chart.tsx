import type { ReactNode } from "react";
import { usd } from "../format.ts";
import { Table } from "../parts/table.tsx";

const HEIGHT = 100;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

interface Props {
  /** The start of the month. */
  from: Date;
  daily: number[];
  /** How many of its days have begun. */
  elapsed: number;
}

/** Each day's spend as a bar. The same figures follow as a table, for a keyboard, a screen reader or a finger. */
export function SpendChart({ from, daily, elapsed }: Props): ReactNode {
  const days = daily.map((cost, index) => ({
    number: index + 1,
    name: DAY.format(new Date(from).setUTCDate(index + 1)),
    cost,
    total: daily.slice(0, index + 1).reduce((sum, each) => sum + each),
  }));
  const top = Math.max(...daily);
  const highest = days.find(({ cost }) => cost === top)?.name;
  return (
    <>
      <figure className="chart">
        <small>{usd(top)}</small>
        <svg
          viewBox={`0 0 ${days.length} ${HEIGHT}`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`Spend by day. The highest is ${usd(top)}, on ${highest}.`}
        >
          {days.map(({ number, name, cost }) => {
            const height = cost && Math.max(1, (HEIGHT * cost) / top);
            return (
              <rect key={number} x={number - 0.85} y={HEIGHT - height} width={0.7} height={height}>
                <title>{`${name}: ${usd(cost)}`}</title>
              </rect>
            );
          })}
        </svg>
        <div className="days" aria-hidden>
          {days.map(({ number }) => (
            <span key={number}>{number}</span>
          ))}
        </div>
      </figure>
      <details>
        <summary>Each day's figures, in UTC</summary>
        <Table
          rows={days.filter(({ number, cost }) => number <= elapsed || cost > 0)}
          keyOf={({ number }) => number}
          columns={{
            Day: ({ name }) => name,
            "#Spent": ({ cost }) => usd(cost),
            "#Month so far": ({ total }) => usd(total),
          }}
        />
      </details>
    </>
  );
}
