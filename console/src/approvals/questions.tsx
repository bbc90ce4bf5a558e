import type { ReactNode } from "react";
import type { Approval } from "../api/types.ts";
import { Field } from "../parts/form.tsx";
import { useKept } from "../parts/use-kept.ts";

interface Question {
  question: string;
  multiSelect: boolean;
  options: { label: string; description: string }[];
}

interface Answer {
  picked: string[];
  words: string;
}

interface QuestionsProps {
  approval: Approval;
  busy: boolean;
  /** Gets nothing if they are skipped. */
  answer(answers?: Record<string, string>): void;
}

export function Questions({ approval: { id, input }, busy, answer }: QuestionsProps): ReactNode {
  const questions = input.questions as Question[];
  const [answers, change] = useKept<Answer[]>(
    `${id} answers`,
    questions.map(() => ({ picked: [], words: "" })),
  );
  const given = answers
    .map(({ picked, words }, index) => [
      questions[index]?.question,
      [...picked, words.trim()].filter(Boolean).join(", "),
    ])
    .filter(([, text]) => text);
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        answer(Object.fromEntries(given));
      }}
    >
      {questions.map(({ question, multiSelect, options }, index) => {
        const { picked, words } = answers[index] as Answer;
        // Where there can be only one answer, each replaces the last.
        const set = (part: Partial<Answer>): void =>
          change((all) =>
            all.with(index, { ...(multiSelect ? { picked, words } : { picked: [], words: "" }), ...part }),
          );
        const toggle = (label: string): void =>
          set({
            picked: picked.includes(label)
              ? picked.filter((other) => other !== label)
              : [...(multiSelect ? picked : []), label],
          });
        return (
          <fieldset key={question} className="stack" dir="auto">
            <legend>{question}</legend>
            {options.map(({ label, description }) => (
              <label key={label} className="option">
                <input
                  type={multiSelect ? "checkbox" : "radio"}
                  name={String(index)}
                  checked={picked.includes(label)}
                  onChange={() => toggle(label)}
                />
                <span>
                  {label} <small>{description}</small>
                </span>
              </label>
            ))}
            <Field label="Or in your own words" value={words} onChange={({ target }) => set({ words: target.value })} />
          </fieldset>
        );
      })}
      <div className="row actions">
        <button type="submit" className="primary" disabled={busy || given.length === 0}>
          Answer
        </button>
        <button type="button" disabled={busy} onClick={() => answer()}>
          Skip
        </button>
      </div>
    </form>
  );
}
