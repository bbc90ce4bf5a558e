import { isSafeNumber } from "lossless-json";
import { type ReactNode, useId } from "react";
import { editedField, typedNumber } from "../../../src/clients/edited-field.ts";
import type { Approval, Input } from "../api/types.ts";
import { shown } from "../format.ts";
import { type Kept, readKept, useKept } from "../parts/use-kept.ts";

/** What has been typed into each field. */
type Typed = Record<string, string>;

const nameOf = ({ id, revision }: Approval): string => `${id} ${revision} edits`;
export const useTyped = (approval: Approval): Kept<Typed> => useKept<Typed>(nameOf(approval), {});

function textOf(value: unknown): string {
  if (typeof value === "number") return typedNumber(value, navigator.language);
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** A text area turns each line end into LF, which would change every line of a file that has only CR LF. */
const withLineEndsOf = (original: unknown, text: string): string =>
  typeof original === "string" && original.includes("\r\n") && !/(?<!\r)\n/.test(original)
    ? text.replace(/\r?\n/g, "\r\n")
    : text;

/** The fields that were changed: those that can be read, and why the others cannot. */
export function editsIn(
  approval: Approval,
  typed = readKept<Typed>(nameOf(approval), {}),
): { values: Input; faults: Map<string, Error>; any: boolean } {
  const { input } = approval;
  const changed = Object.entries(typed)
    .map(([name, text]) => [name, withLineEndsOf(input[name], text)] as const)
    .filter(([name, text]) => text !== textOf(input[name]));
  const [values, faults] = [new Map<string, unknown>(), new Map<string, Error>()];
  for (const [name, text] of changed) {
    try {
      values.set(name, editedField(name, text, input[name], isSafeNumber, navigator.language));
    } catch (error) {
      faults.set(name, error as Error);
    }
  }
  return { values: Object.fromEntries(values), faults, any: changed.length > 0 };
}

/** A field that the approver may change. Anything but text is echoed as it was understood. */
export function EditField({ approval, name }: { approval: Approval; name: string }): ReactNode {
  const [typed, type] = useTyped(approval);
  const { values, faults } = editsIn(approval, typed);
  const [original, value, fault, id] = [approval.input[name], values[name], faults.get(name), useId()];
  const changed = fault !== undefined || Object.hasOwn(values, name);
  const was = typeof original === "number" ? textOf(original) : shown(original);
  const field = {
    id,
    value: typed[name] ?? textOf(original),
    onChange: ({ target }: { target: { value: string } }) => type((last) => ({ ...last, [name]: target.value })),
    "aria-invalid": fault !== undefined,
    "aria-describedby": `${id}echo`,
  };
  return (
    <div className="field">
      <label htmlFor={id}>{changed && !was.includes("\n") ? `${name} (was ${was.slice(0, 60)})` : name}</label>
      {typeof original === "string" && was.replaceAll("⟨U+D⟩\n", "\r\n") !== original && (
        <span className="code">{was}</span>
      )}
      {typeof original === "number" ? (
        <input inputMode="decimal" autoComplete="off" {...field} />
      ) : (
        <textarea className="code" {...field} />
      )}
      {typeof original !== "string" && (
        <small id={`${id}echo`} className={fault ? "echo bad" : "echo"} aria-live="polite">
          {fault?.message ?? (changed && echo(value))}
        </small>
      )}
    </div>
  );
}

function echo(value: unknown): string {
  const sent = shown(JSON.stringify(value));
  const read = typeof value === "number" && value.toLocaleString(navigator.language, { maximumSignificantDigits: 21 });
  return read && read !== sent ? `Read as ${read}, and will be sent as ${sent}` : `Will be sent as ${sent}`;
}
