import { generateId } from "ai";
import { type ReactNode, useEffect, useState } from "react";
import { Part } from "./part.tsx";
import { type History, loadHistory, useSupportChat } from "./use-support-chat.ts";

const SUGGESTIONS = [
  "Where is A-1001?",
  "Refund $20 of A-1001",
  "Refund $300 of A-1002",
  "What is your returns policy?",
];

/** The browser keeps only the chat's id. The server has the conversation. */
export function Widget(): ReactNode {
  const [id, setId] = useState(() => localStorage.getItem("support-chat") ?? generateId());
  return (
    <aside className="widget" aria-label="Support">
      <header>
        <h2>Support</h2>
        <button type="button" onClick={() => setId(generateId())}>
          New chat
        </button>
      </header>
      <StoredChat key={id} id={id} />
    </aside>
  );
}

function StoredChat({ id }: { id: string }): ReactNode {
  const [history, setHistory] = useState<History>();
  const [error, setError] = useState<Error>();
  useEffect(() => {
    localStorage.setItem("support-chat", id);
    loadHistory(id).then(setHistory, setError);
  }, [id]);
  return history ? <Chat id={id} history={history} /> : <Problem error={error} />;
}

function Chat({ id, history }: { id: string; history: History }): ReactNode {
  const { messages, sendMessage, regenerate, addToolApprovalResponse, stop, busy, error } = useSupportChat(id, history);
  const send = (form: FormData): void => {
    const text = String(form.get("text")).trim();
    if (text) sendMessage({ text });
  };
  return (
    <>
      <div className="scroller">
        <div role="log">
          {messages.map(({ id, role, parts, metadata }) => (
            <div key={id} className={`message ${role}`}>
              {parts.map((part, index) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: parts have no id, and are only ever added at the end.
                <Part key={index} part={part} busy={busy} answer={addToolApprovalResponse} />
              ))}
              {metadata?.stopped && <p className="note">Stopped</p>}
            </div>
          ))}
          <Problem error={error} />
          {error && (
            <button type="button" onClick={() => regenerate()}>
              Try again
            </button>
          )}
        </div>
      </div>
      <div className="suggestions">
        {SUGGESTIONS.map((text) => (
          <button key={text} type="button" disabled={busy} onClick={() => sendMessage({ text })}>
            {text}
          </button>
        ))}
      </div>
      <form action={send}>
        <input name="text" aria-label="Message" placeholder="Ask about an order" autoComplete="off" required />
        <button type="submit" className="primary" disabled={busy}>
          Send
        </button>
        {busy && (
          <button type="button" onClick={stop}>
            Stop
          </button>
        )}
      </form>
    </>
  );
}

/** The message of a refused request is the whole of its JSON body. */
function Problem({ error }: { error: Error | undefined }): ReactNode {
  if (!error) return null;
  const text = error.message.startsWith('{"') ? JSON.parse(error.message).error.message : error.message;
  return <p role="alert">{text}</p>;
}
