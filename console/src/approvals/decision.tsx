import { isSafeNumber } from "lossless-json";
import { type ReactNode, useEffect, useState } from "react";
import { editedField } from "../../../src/clients/edited-field.ts";
import { AskToConnect } from "../accounts/connect.tsx";
import { post } from "../api/client.ts";
import type { Approval, Input } from "../api/types.ts";
import { useAction } from "../api/use-data.ts";
import { shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Choice, Field } from "../parts/form.tsx";
import { Problem } from "../parts/states.tsx";
import { useKept } from "../parts/use-kept.ts";
import { Questions } from "./questions.tsx";

const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** A button that has just appeared or moved may be under a pointer that was meant for another. */
const SETTLE_MS = 800;

interface DecisionProps {
  approval: Approval;
  /** Changes when the form moves. */
  place?: string | undefined;
  decided(approval: Approval): void;
}

/** What is asked, and the form to decide it. */
export function Decision({ approval, place = "", decided }: DecisionProps): ReactNode {
  const { id, revision, input, editable, remember, tool, suggested_rules: rules } = approval;
  const [form, change] = useKept(`${id} ${revision}`, {
    edits: {} as Record<string, string>,
    mode: "allow",
    scope: "input",
    reason: "",
  });
  const { edits, mode, scope, reason } = form;
  const set = (part: Partial<typeof form>): void => change((last) => ({ ...last, ...part }));
  const [settledAt, settle] = useState<string>();
  const at = `${place} ${mode}`;
  useEffect(() => {
    const timer = setTimeout(() => settle(at), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [at]);
  const { run, busy: sending, error } = useAction();
  const busy = sending || settledAt !== at;
  const decide = (body: () => object): Promise<void> =>
    run(async () => decided(await post(`approvals/${id}`, { ...body(), revision })));
  const changed = Object.entries(edits).filter(([name, text]) => text !== textOf(input[name]));
  const edited = (): Input =>
    Object.fromEntries(changed.map(([name, text]) => [name, editedField(name, text, input[name], isSafeNumber)]));
  const isQuestion = approval.rule === "builtins.ask_user";
  const builtin = approval.server === "builtin" ? tool : undefined;
  const scopes: Record<string, string> = {
    input: "This exact input",
    suggested: `Commands like ${rules.join(", ")}`,
    tool: `Any use of ${tool}`,
  };

  if (approval.connect) return <AskToConnect approval={approval} to={approval.connect} decided={decided} />;
  if (isQuestion) {
    return (
      <>
        <Questions
          approval={approval}
          busy={sending}
          answer={(answers) => decide(() => (answers ? { result: "allow", answers } : { result: "deny" }))}
        />
        <Problem error={error} />
      </>
    );
  }
  return (
    // Only a button decides: Enter in a field must not approve a refund.
    <div className="stack">
      <CallInput builtin={builtin} input={input} except={builtin === "edit" || builtin === "write" ? [] : editable} />
      {editable.map((name) => {
        const was = shown(input[name]);
        const [value, label] = [
          edits[name] ?? textOf(input[name]),
          changed.some(([field]) => field === name) ? `${name} (was ${was.slice(0, 60)})` : name,
        ];
        const onChange = (event: { target: { value: string } }): void =>
          set({ edits: { ...edits, [name]: event.target.value } });
        return typeof input[name] === "number" ? (
          <Field key={name} label={label} inputMode="decimal" value={value} onChange={onChange} />
        ) : (
          <label key={name} className="field">
            <span>{label}</span>
            {was !== textOf(input[name]) && typeof input[name] === "string" && <span className="code">{was}</span>}
            <textarea className="code" value={value} onChange={onChange} />
          </label>
        );
      })}
      {mode === "deny" && (
        <Field
          label="Reason, which the agent is told"
          autoFocus
          value={reason}
          onChange={(event) => set({ reason: event.target.value })}
        />
      )}
      {mode === "always" && (
        <Choice
          label="Allow from now on"
          value={scope}
          onChange={(chosen) => set({ scope: chosen })}
          options={remember.map((name) => [name, scopes[name] ?? name])}
        />
      )}
      <Problem error={error} />
      <div className="row actions">
        {mode === "deny" ? (
          <button
            type="button"
            className="danger solid"
            disabled={busy}
            onClick={() => decide(() => ({ result: "deny", deny_message: reason.trim() || null }))}
          >
            Deny
          </button>
        ) : (
          <button
            type="button"
            className="primary"
            disabled={busy}
            onClick={() =>
              decide(() => ({ result: "allow", input: edited(), ...(mode === "always" && { remember: scope }) }))
            }
          >
            {mode === "always" ? "Always allow" : changed.length > 0 ? "Allow as edited" : "Allow"}
          </button>
        )}
        {mode === "allow" && remember.length > 0 && (
          <button type="button" onClick={() => set({ mode: "always" })}>
            Always allow…
          </button>
        )}
        <button type="button" onClick={() => set({ mode: mode === "allow" ? "deny" : "allow" })}>
          {mode === "allow" ? "Deny…" : "Cancel"}
        </button>
      </div>
    </div>
  );
}
