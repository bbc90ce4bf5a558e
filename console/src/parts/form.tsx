import type { ComponentProps, ReactNode } from "react";
import { useAction } from "../api/use-data.ts";
import { withLabels } from "./field-errors.ts";
import { Problem } from "./states.tsx";

export function Field({ label, ...input }: { label: string } & ComponentProps<"input">): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <input autoComplete="off" {...input} />
    </label>
  );
}

export function Choice({
  label,
  value,
  options,
  onChange,
}: {
  label: string;
  value: string;
  options: [value: string, text: string][];
  onChange(value: string): void;
}): ReactNode {
  return (
    <label className="field">
      <span>{label}</span>
      <select value={value} onChange={(event) => onChange(event.target.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

/** `act` gets the trimmed text of each field by its name. What was typed stays if it fails. */
export function Form({
  submit,
  act,
  children,
}: {
  submit: string;
  act(field: (name: string) => string, form: HTMLFormElement): Promise<unknown>;
  children: ReactNode;
}): ReactNode {
  const { run, busy, error } = useAction();
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        const field = (name: string): string => String(new FormData(form).get(name) ?? "").trim();
        if (!busy) void run(() => act(field, form).catch((fault: Error) => Promise.reject(withLabels(fault, form))));
      }}
    >
      <div className="row fields">
        {children}
        <button type="submit" className="primary" aria-disabled={busy}>
          {submit}
        </button>
      </div>
      <Problem error={error} />
    </form>
  );
}

/** With `sure`, asks that question first. */
export function ActionButton({
  act,
  sure,
  children,
}: {
  act(): Promise<unknown>;
  sure?: string;
  children: ReactNode;
}): ReactNode {
  const { run, busy, error } = useAction();
  return (
    <>
      <button
        type="button"
        className={sure && "danger"}
        // A disabled button would lose the keyboard's focus.
        aria-disabled={busy}
        onClick={() => !busy && (!sure || confirm(sure)) && run(act)}
      >
        {children}
      </button>
      <Problem error={error} />
    </>
  );
}
