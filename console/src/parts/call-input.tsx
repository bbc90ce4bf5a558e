import { diffLines } from "diff";
import type { ReactNode } from "react";
import type { Input } from "../api/types.ts";
import { shown, visible } from "../format.ts";

/** Past this many changed lines, a diff is shown as all removed and all added. */
const MAX_EDITS = 2000;

/** Every field of a call's input. The text of a file edit is shown as a diff. */
export function CallInput({
  builtin,
  input,
  except = [],
}: {
  builtin: string | undefined;
  input: Input;
  except?: string[];
}): ReactNode {
  const [before, after] =
    builtin === "edit" ? ["old_string", "new_string"] : builtin === "write" ? ["", "content"] : [];
  const fields = Object.entries(input).filter(
    ([name]) => !except.includes(name) && !(after && (name === after || (before && name === before))),
  );
  return (
    <>
      {fields.length > 0 && (
        <dl className="facts">
          {fields.map(([name, value]) => (
            <div key={name}>
              <dt>{visible(name)}</dt>
              <dd className="code">{shown(value)}</dd>
            </div>
          ))}
        </dl>
      )}
      {after && <Diff before={before ? shown(input[before]) : ""} after={shown(input[after])} />}
    </>
  );
}

function Diff({ before, after }: { before: string; after: string }): ReactNode {
  const parts = diffLines(`${before}${before && "\n"}`, `${after}\n`, { maxEditLength: MAX_EDITS }) ?? [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return (
    <pre className="diff">
      {parts.map(({ value, added, removed }, index) => {
        const [Tag, sign] = added
          ? (["ins", "+"] as const)
          : removed
            ? (["del", "−"] as const)
            : (["span", " "] as const);
        // biome-ignore lint/suspicious/noArrayIndexKey: parts have no identity but their place.
        return <Tag key={index}>{value.replace(/\n$/, "").replace(/^/gm, `${sign} `)}</Tag>;
      })}
    </pre>
  );
}
