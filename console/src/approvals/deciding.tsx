// What the form for one decision shares with that for several.
import type { ReactNode } from "react";
import type { Approval } from "../api/types.ts";
import { visible } from "../format.ts";
import { Field } from "../parts/form.tsx";
import { useMe } from "../parts/me.ts";

const MAX_REASON = 10_000;

interface DecideButtonProps {
  denies: boolean;
  waits: boolean;
  act(): unknown;
  children: ReactNode;
}

/** While it waits it is not `disabled`, which would take the keyboard's focus from it. */
export const DecideButton = ({ denies, waits, act, children }: DecideButtonProps): ReactNode => (
  <button
    type="button"
    className={denies ? "danger solid" : "primary"}
    aria-disabled={waits}
    onClick={() => waits || act()}
  >
    {children}
  </button>
);

/** A reason goes into the conversation, so its label says whose that is. */
export function ReasonField({
  of,
  value,
  onChange,
}: {
  of: Approval[];
  value: string;
  onChange(value: string): void;
}): ReactNode {
  const { user } = useMe();
  const [reader, ...others] = new Set(of.map(({ session_user }) => session_user).filter((one) => one !== user));
  const who = others.length > 0 ? "each customer" : reader && visible(reader);
  return (
    <Field
      label={who ? `Reason, which ${who} and the agent will read` : "Reason, which the agent will read"}
      autoFocus
      dir="auto"
      maxLength={MAX_REASON}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}
