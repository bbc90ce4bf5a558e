import { diffLines } from "diff";
import type { ReactNode } from "react";
import { visible } from "../format.ts";

/** Past this many changed lines, a diff is shown as all removed and all added. */
const MAX_EDITS = 2000;
const CONTEXT_LINES = 3;

const ended = (text: string): string => (text === "" || text.endsWith("\n") ? text : `${text}\n`);

/** A long stretch that stays is cut down to its ends, so that it cannot push a change out of sight. */
function shortened(lines: string[]): string[] {
  const hidden = lines.length - 2 * CONTEXT_LINES;
  return hidden > 1 ? lines.toSpliced(CONTEXT_LINES, hidden, `⋯ ${hidden} lines stay as they are`) : lines;
}

export function Diff({ before, after }: { before: string; after: string }): ReactNode {
  const parts = diffLines(ended(before), ended(after), { maxEditLength: MAX_EDITS }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  // Where every line ends in CR LF, that is no news. In a mix it may be the change.
  const lineEnd = /(?<!\r)\n/.test(before + after) ? "\n" : "\r\n";
  const breaks = before && after && before.endsWith("\n") !== after.endsWith("\n");
  return (
    <>
      <Scrolling className="diff">
        {parts.map(({ value, added, removed }, index) => {
          const [Tag, sign] = added
            ? (["ins", "+"] as const)
            : removed
              ? (["del", "−"] as const)
              : (["span", " "] as const);
          const lines = visible(value.replaceAll(lineEnd, "\n"))
            .replace(/\n$/, "")
            .split("\n")
            .map((line) => `${sign} ${line}`);
          // biome-ignore lint/suspicious/noArrayIndexKey: parts have no identity but their place.
          return <Tag key={index}>{(added || removed ? lines : shortened(lines)).join("\n")}</Tag>;
        })}
      </Scrolling>
      {breaks && <small>The line break at the end is {after.endsWith("\n") ? "added" : "removed"}.</small>}
      {before === after && <small>This changes nothing.</small>}
    </>
  );
}

export const Scrolling = ({ className, children }: { className: string; children: ReactNode }): ReactNode => (
  // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be in reach of the keyboard.
  <pre className={className} tabIndex={0}>
    {children}
  </pre>
);
