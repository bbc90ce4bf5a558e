import { isSafeNumber } from "lossless-json";
import { type ChangeEvent, type ReactNode, useState } from "react";
import { editedField, typedNumber } from "../../../src/clients/edited-field.ts";
import type { Tenant } from "../api/types.ts";
import { Field, Form } from "../parts/form.tsx";
import { typedJson } from "./typed-values.ts";

export const LABELS = {
  name: "Name",
  usd_per_month: "US dollars a month",
  concurrent_turns: "Turns at once",
  requests_per_minute: "Requests a minute",
  memory_mb: "Memory stores, in MB",
  storage_mb: "All storage, in MB",
  model_key: "Its own model key",
  vars: "Variables, as JSON",
};
const LIMITS = ["usd_per_month", "concurrent_turns", "requests_per_minute", "memory_mb", "storage_mb"] as const;

type Texts = Record<keyof typeof LABELS, string>;
type Typing = ChangeEvent<HTMLInputElement | HTMLTextAreaElement>;

export function textsOf({ name, limits, vars }: Tenant): Texts {
  const text = (limit: number | undefined): string =>
    limit === undefined ? "" : typedNumber(limit, navigator.language);
  return {
    name,
    usd_per_month: text(limits.usd_per_month),
    concurrent_turns: text(limits.concurrent_turns),
    requests_per_minute: text(limits.requests_per_minute),
    memory_mb: text(limits.memory_mb),
    storage_mb: text(limits.storage_mb),
    model_key: "",
    vars: JSON.stringify(vars, null, 2),
  };
}

/** What was typed, but each variable that was left as it was `before` is as it is `now`. */
function withTheirChanges(typed: string, before: Tenant["vars"], now: Tenant["vars"]): string {
  try {
    const mine = new Map(Object.entries(typedJson("vars", typed, "") as object));
    const theirs = Object.keys({ ...before, ...now }).filter(
      (name) => before[name] !== now[name] && mine.get(name) === before[name],
    );
    for (const name of theirs) mine.set(name, now[name]);
    return theirs.length > 0 ? JSON.stringify(Object.fromEntries(mine), null, 2) : typed;
  } catch {
    // It cannot be saved as it is, either.
    return typed;
  }
}

/** A field that was not edited follows `tenant`, so that saving never puts back what somebody else has changed there. */
export function TenantSettings({ tenant, save }: { tenant: Tenant; save(settings: object): Promise<void> }): ReactNode {
  const [edits, setEdits] = useState<Partial<Texts>>({});
  const [saved, setSaved] = useState(false);
  const stored = textsOf(tenant);
  const [known, setKnown] = useState(tenant.vars);
  if (known !== tenant.vars) {
    setKnown(tenant.vars);
    const vars = edits.vars && withTheirChanges(edits.vars, known, tenant.vars);
    if (vars !== edits.vars) setEdits({ ...edits, vars });
  }
  const bound = (name: keyof Texts): { name: string; value: string; onChange(event: Typing): void } => ({
    name,
    value: edits[name] ?? stored[name],
    onChange({ target: { value } }) {
      setEdits((last) => ({ ...last, [name]: value === stored[name] ? undefined : value }));
      setSaved(false);
    },
  });
  const limitIn = (name: (typeof LIMITS)[number], text: string): unknown => {
    if (text === stored[name]) return tenant.limits[name];
    return text === "" ? undefined : editedField(name, text, 0, isSafeNumber, navigator.language);
  };
  const submit = async (field: (name: string) => string): Promise<void> => {
    setSaved(false);
    await save({
      name: field("name"),
      limits: Object.fromEntries(LIMITS.map((name) => [name, limitIn(name, field(name))])),
      vars: typedJson("vars", field("vars") || "{}", '{"refundLimit": "100"}'),
      model_key: field("model_key") || undefined,
    });
    // What was typed while it was being saved stays.
    setEdits((last) => (last === edits ? {} : last));
    setSaved(true);
  };
  return (
    <section className="card stack">
      <Form submit="Save" act={submit}>
        <Field {...bound("name")} label={LABELS.name} required />
        {LIMITS.map((name) => (
          <Field
            key={name}
            {...bound(name)}
            label={LABELS[name]}
            inputMode="decimal"
            placeholder={name === "memory_mb" ? "The default" : "No limit"}
          />
        ))}
        <Field
          {...bound("model_key")}
          label={LABELS.model_key}
          type="password"
          autoComplete="new-password"
          placeholder={tenant.has_model_key ? "Set" : "None"}
        />
        <label className="field wide">
          <span>{LABELS.vars}</span>
          <textarea {...bound("vars")} className="code" spellCheck={false} />
        </label>
      </Form>
      {saved && Object.keys(edits).length === 0 && (
        <p className="notice good" role="status">
          Saved.
        </p>
      )}
    </section>
  );
}
