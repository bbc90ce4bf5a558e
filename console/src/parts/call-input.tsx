import type { ReactNode } from "react";
import type { Replaced } from "../api/approval.ts";
import type { Input } from "../api/types.ts";
import { bytes, shown, visible } from "../format.ts";
import { Diff, Scrolling } from "./diff.tsx";

interface CallInputProps {
  builtin: string | undefined;
  input: Input;
  /** Fields that are shown elsewhere. */
  except?: string[];
  replaces?: Replaced | null;
  answers?: Record<string, string> | null | undefined;
}

const TEXT_FIELDS = new Map([
  ["edit", ["old_string", "new_string"]],
  ["write", ["content"]],
]);

/** Every field of a call's input. A change to a file is shown as a diff, and a question with its answer. */
export function CallInput({ builtin, input, except = [], replaces, answers }: CallInputProps): ReactNode {
  const asked = builtin === "ask_user" && questionsIn(input);
  if (asked) return <Answers questions={asked} answers={answers ?? {}} />;
  const named = TEXT_FIELDS.get(builtin ?? "") ?? [];
  const texts = named.every((name) => typeof input[name] === "string") ? named : [];
  const [first, second] = texts.map((name) => input[name] as string);
  const fields = Object.entries(input).filter(([name]) => !except.includes(name) && !texts.includes(name));
  return (
    <>
      {fields.length > 0 && (
        <dl className="facts">
          {fields.map(([name, value]) => (
            <div key={name}>
              <dt>{visible(name)}</dt>
              <dd className="code">{shown(value)}</dd>
            </div>
          ))}
        </dl>
      )}
      {first !== undefined &&
        (second === undefined ? (
          <Written path={input.file_path} content={first} replaces={replaces} />
        ) : (
          <Diff before={first} after={second} />
        ))}
    </>
  );
}

function whyUnknown(path: unknown, { file_path, found, size_bytes = 0 }: Replaced): string | undefined {
  if (path !== file_path) return "The path was edited. Any file that is there will be replaced, and cannot be shown.";
  if (found === "unreadable") return "What is at this path could not be read. Any file that is there will be replaced.";
  if (found === "binary") return `This replaces a file of ${bytes(size_bytes)} that is not text.`;
  return found === "too_large"
    ? `This replaces a file of ${bytes(size_bytes)}, which is too large to compare.`
    : undefined;
}

/** Only a write whose former content is known is a diff: any other would look like a pure addition. */
function Written({
  path,
  content,
  replaces,
}: {
  path: unknown;
  content: string;
  replaces?: Replaced | null;
}): ReactNode {
  const unknown = replaces && whyUnknown(path, replaces);
  if (!replaces || unknown)
    return (
      <>
        {unknown && <p className="notice warn">{unknown}</p>}
        <Scrolling className="result">{visible(content)}</Scrolling>
      </>
    );
  return (
    <>
      <small>
        {replaces.found === "nothing" ? "A new file:" : "The change to the file, as it was when this was asked:"}
      </small>
      <Diff before={replaces.text ?? ""} after={content} />
    </>
  );
}

/** Undefined for a call that the agent's process refused for its shape. */
function questionsIn({ questions }: Input): string[] | undefined {
  const texts = Array.isArray(questions) ? questions.map((one) => one?.question) : [];
  return texts.length > 0 && texts.every((text) => typeof text === "string") ? texts : undefined;
}

const Answers = ({ questions, answers }: { questions: string[]; answers: Record<string, string> }): ReactNode => (
  <dl className="answers">
    {questions.map((question) => (
      <div key={question} dir="auto">
        <dt>{visible(question)}</dt>
        <dd>{Object.hasOwn(answers, question) ? shown(answers[question]) : <small>No answer</small>}</dd>
      </div>
    ))}
  </dl>
);
