import type { ReactNode } from "react";
import type { Input } from "../api/types.ts";
import { Field } from "../parts/form.tsx";

interface Question {
  question: string;
  multiSelect: boolean;
  options: { label: string; description: string }[];
}

/** The agent's questions. `answer` gets nothing if they are skipped. */
export function Questions({
  input,
  busy,
  answer,
}: {
  input: Input;
  busy: boolean;
  answer(answers?: Record<string, string>): void;
}): ReactNode {
  const questions = input.questions as Question[];
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        const given = questions
          .map(({ question }, index) => [question, form.getAll(String(index)).filter(Boolean).join(", ")])
          .filter(([, text]) => text);
        answer(given.length > 0 ? Object.fromEntries(given) : undefined);
      }}
    >
      {questions.map(({ question, multiSelect, options }, index) => (
        <fieldset key={question} className="stack">
          <legend>{question}</legend>
          {options.map(({ label, description }) => (
            <label key={label} className="option">
              <input type={multiSelect ? "checkbox" : "radio"} name={String(index)} value={label} />
              <span>
                {label} <small>{description}</small>
              </span>
            </label>
          ))}
          <Field label="Or in your own words" name={String(index)} />
        </fieldset>
      ))}
      <div className="row actions">
        <button type="submit" className="primary" disabled={busy}>
          Answer
        </button>
        <button type="button" disabled={busy} onClick={() => answer()}>
          Skip
        </button>
      </div>
    </form>
  );
}
