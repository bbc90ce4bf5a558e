import { type ChangeEvent, type ReactNode, useState } from "react";
import type { Tenant } from "../api/types.ts";
import { Field, Form } from "../parts/form.tsx";
import { typedJson, typedNumber } from "./typed-values.ts";

export const LABELS = {
  name: "Name",
  usd_per_month: "US dollars a month",
  concurrent_turns: "Turns at once",
  requests_per_minute: "Requests a minute",
  model_key: "Its own model key",
  vars: "Variables, as JSON",
};
const LIMITS = ["usd_per_month", "concurrent_turns", "requests_per_minute"] as const;

type Texts = Record<keyof typeof LABELS, string>;
type Typing = ChangeEvent<HTMLInputElement | HTMLTextAreaElement>;

export function textsOf({ name, limits, vars }: Tenant): Texts {
  const text = (limit: number | undefined): string =>
    limit?.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 21 }) ?? "";
  return {
    name,
    usd_per_month: text(limits.usd_per_month),
    concurrent_turns: text(limits.concurrent_turns),
    requests_per_minute: text(limits.requests_per_minute),
    model_key: "",
    vars: JSON.stringify(vars, null, 2),
  };
}

/** A field that was not edited follows `tenant`, so that saving never puts back what somebody else has changed there. */
export function TenantSettings({ tenant, save }: { tenant: Tenant; save(settings: object): Promise<void> }): ReactNode {
  const [edits, setEdits] = useState<Partial<Texts>>({});
  const [saved, setSaved] = useState(false);
  const stored = textsOf(tenant);
  const bound = (name: keyof Texts): { name: string; value: string; onChange(event: Typing): void } => ({
    name,
    value: edits[name] ?? stored[name],
    onChange({ target: { value } }) {
      setEdits((last) => ({ ...last, [name]: value === stored[name] ? undefined : value }));
      setSaved(false);
    },
  });
  const submit = async (field: (name: string) => string): Promise<void> => {
    setSaved(false);
    await save({
      name: field("name"),
      limits: Object.fromEntries(LIMITS.map((name) => [name, typedNumber(name, field(name))])),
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
          <Field key={name} {...bound(name)} label={LABELS[name]} inputMode="decimal" placeholder="No limit" />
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
