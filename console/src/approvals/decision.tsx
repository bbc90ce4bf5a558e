import { type ReactNode, useState } from "react";
import { post } from "../api/client.ts";
import type { Approval, Input } from "../api/types.ts";
import { useAction } from "../api/use-data.ts";
import { shown } from "../format.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Choice, Field } from "../parts/form.tsx";
import { Problem } from "../parts/states.tsx";
import { Questions } from "./questions.tsx";

const textOf = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

/** Reads an edited field as the kind of value that it was. */
function parseField(name: string, text: string, original: unknown): unknown {
  if (typeof original === "string") return text;
  try {
    return JSON.parse(text.normalize("NFKC"));
  } catch {
    if (original === undefined) return text;
    throw new Error(
      typeof original === "number"
        ? `${name}: Write a number such as 1200.50, with no comma or symbol.`
        : `${name}: Write it as JSON.`,
    );
  }
}

/** What is asked, and the form to decide it. */
export function Decision({ approval, decided }: { approval: Approval; decided(approval: Approval): void }): ReactNode {
  const { id, input, editable, remember, tool, suggested_rules: rules } = approval;
  const [edits, setEdits] = useState<Record<string, string>>({});
  const [mode, setMode] = useState<"allow" | "deny" | "always">("allow");
  const [scope, setScope] = useState("input");
  const [reason, setReason] = useState("");
  const { run, busy, error } = useAction();
  const decide = (body: () => object): Promise<void> => run(async () => decided(await post(`approvals/${id}`, body())));
  const changed = Object.entries(edits).filter(([name, text]) => text !== textOf(input[name]));
  const edited = (): Input =>
    Object.fromEntries(changed.map(([name, text]) => [name, parseField(name, text, input[name])]));
  const isQuestion = approval.rule === "builtins.ask_user";
  const builtin = approval.server === "builtin" ? tool : undefined;
  const scopes: Record<string, string> = {
    input: "This exact input",
    suggested: `Commands like ${rules.join(", ")}`,
    tool: `Any use of ${tool}`,
  };

  if (isQuestion) {
    return (
      <>
        <Questions
          input={input}
          busy={busy}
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
          setEdits({ ...edits, [name]: event.target.value });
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
          onChange={(event) => setReason(event.target.value)}
        />
      )}
      {mode === "always" && (
        <Choice
          label="Allow from now on"
          value={scope}
          onChange={setScope}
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
          <button type="button" onClick={() => setMode("always")}>
            Always allow…
          </button>
        )}
        <button type="button" onClick={() => setMode(mode === "allow" ? "deny" : "allow")}>
          {mode === "allow" ? "Deny…" : "Cancel"}
        </button>
      </div>
    </div>
  );
}
