import { type ReactNode, useRef } from "react";
import { isConflict } from "../api/errors.ts";
import type { Approval } from "../api/types.ts";
import { useAction } from "../api/use-data.ts";
import { CallInput } from "../parts/call-input.tsx";
import { Choice } from "../parts/form.tsx";
import { Problem } from "../parts/states.tsx";
import { useKept } from "../parts/use-kept.ts";
import { Credential } from "./credential.tsx";
import { builtinOf, decide } from "./decide.ts";
import { DecideButton, ReasonField } from "./deciding.tsx";
import { EditField, editsIn, useTyped } from "./edits.tsx";
import { NotRecorded } from "./outcome.tsx";
import { Questions } from "./questions.tsx";
import { useSettled } from "./use-settled.ts";

interface DecisionProps {
  approval: Approval;
  /** Changes when the form moves. */
  place?: string | undefined;
  decided(approval: Approval): void;
}

/** What is asked, and the form to decide it. */
export function Decision({ approval, place = "", decided }: DecisionProps): ReactNode {
  const { run, busy, error } = useAction();
  const send = (decision: object): Promise<void> => run(async () => decided(await decide(approval, decision)));
  const trouble = (
    <>
      <NotRecorded approval={approval} />
      <Problem error={isConflict(error) ? undefined : error} />
    </>
  );
  if (approval.connect)
    return (
      <>
        <Credential approval={approval} to={approval.connect} deny={() => send({ result: "deny" })} />
        {trouble}
      </>
    );
  if (approval.rule === "builtins.ask_user")
    return (
      <>
        <Questions
          approval={approval}
          busy={busy}
          answer={(answers) => send(answers ? { result: "allow", answers } : { result: "deny" })}
        />
        {trouble}
      </>
    );
  return <CallForm {...{ approval, place, busy, send, trouble }} />;
}

interface CallFormProps {
  approval: Approval;
  place: string;
  busy: boolean;
  send(decision: object): Promise<void>;
  trouble: ReactNode;
}

function CallForm({ approval, place, busy, send, trouble }: CallFormProps): ReactNode {
  const { id, revision, input, editable, remember, tool, conversation, suggested_rules: rules } = approval;
  const [{ mode, scope, reason }, change] = useKept(`${id} ${revision}`, { mode: "allow", scope: "input", reason: "" });
  const set = (part: Record<string, string>): void => change((last) => ({ ...last, ...part }));
  const edits = editsIn(approval, useTyped(approval)[0]);
  const form = useRef<HTMLDivElement>(null);
  const waits =
    !useSettled(`${place} ${mode} ${conversation?.messages_since} ${approval.decisions.length}`, form) || busy;
  const allow = (): unknown =>
    edits.faults.size > 0
      ? form.current?.querySelector<HTMLElement>("[aria-invalid=true]")?.focus()
      : send({ result: "allow", input: edits.values, ...(mode === "always" && { remember: scope }) });
  const deny = (): unknown => send({ result: "deny", deny_message: reason.trim() || null });
  const scopes: Record<string, string> = {
    input: "This exact input",
    suggested: `Commands like ${rules.join(", ")}`,
    tool: `Any use of ${tool}`,
  };
  return (
    // Only a button decides: Enter in a field must not approve a refund.
    <div className="stack" ref={form}>
      <CallInput
        builtin={builtinOf(approval)}
        input={{ ...input, ...edits.values }}
        except={editable}
        replaces={approval.replaces}
      />
      {editable.map((name) => (
        <EditField key={name} approval={approval} name={name} />
      ))}
      {mode === "deny" && <ReasonField of={[approval]} value={reason} onChange={(text) => set({ reason: text })} />}
      {mode === "always" && (
        <Choice
          label="Allow from now on"
          value={scope}
          onChange={(chosen) => set({ scope: chosen })}
          options={remember.map((name) => [name, scopes[name] ?? name])}
        />
      )}
      {trouble}
      <div className="row actions">
        <DecideButton denies={mode === "deny"} waits={waits} act={mode === "deny" ? deny : allow}>
          {mode === "deny" ? "Deny" : mode === "always" ? "Always allow" : edits.any ? "Allow as edited" : "Allow"}
        </DecideButton>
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
