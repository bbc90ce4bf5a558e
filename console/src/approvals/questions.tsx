import { type ReactNode, useState } from "react";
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
  const texts = answers.map(({ picked, words }) => [...picked, words.trim()].filter(Boolean).join(", "));
  const missing = texts.indexOf("");
  const [tried, setTried] = useState(false);
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        setTried(true);
        // Enter in one question leads to the first that is still open.
        if (missing >= 0) event.currentTarget.querySelectorAll("fieldset")[missing]?.querySelector("input")?.focus();
        else if (!busy)
          answer(Object.fromEntries(questions.map(({ question }, index) => [question, texts[index] as string])));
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
      {tried && missing >= 0 && (
        <p className="notice warn" role="status">
          Nothing is sent until every question has an answer.
        </p>
      )}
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
