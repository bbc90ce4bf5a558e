import { type UseChatHelpers, useChat } from "@ai-sdk/react";
import { type ChatAddToolApproveResponseFunction, DefaultChatTransport, type UIMessage } from "ai";
import { useEffect, useState } from "react";

const BASE = "/agents/v1";
const API = `${BASE}/ai-sdk/support`;
/** What can change the chat unasked: a manager's decision, or a person's answer. "open" covers a gap in the stream. */
const NEWS = ["open", "session.status_idle", "session.updated", "agent.message"];

export interface Order {
  id: string;
  item: string;
  status: string;
  total: number;
  refunded: number;
}

export type Message = UIMessage<
  { session_id: string; stopped?: boolean },
  {
    show: { toolCallId: string; tool: string; value: Order };
    waiting: { approvalId: string; tool: string; roles: string[]; background: boolean; over: boolean };
    person: { name?: string; text: string };
    handoff: { status: "waiting" | "taken" | "returned" | "cancelled"; name?: string };
  },
  {
    lookup: { input: { order: string }; output: unknown };
    refund: { input: { order: string; amount: number }; output: unknown };
  }
>;

export interface History {
  session_id: string | null;
  messages: Message[];
  running: boolean;
}

export async function loadHistory(id: string): Promise<History> {
  const response = await fetch(`${API}/${id}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** The session's stream then brings the news. */
export const withdraw = (approvalId: string): Promise<Response> =>
  fetch(`${BASE}/approvals/${approvalId}/withdraw`, { method: "POST" });

/** A last message that never reached the server stays, to be tried again. */
function withUnsent(stored: Message[], shown: Message[]): Message[] {
  const last = shown.at(-1);
  return last?.role === "user" && !stored.some(({ id }) => id === last.id) ? [...stored, last] : stored;
}

/** `useChat`, which also hears what happens between its own requests. */
export function useSupportChat(id: string, history: History): UseChatHelpers<Message> & { busy: boolean } {
  const chat = useChat<Message>({
    id,
    messages: history.messages,
    transport: new DefaultChatTransport({ api: API }),
    resume: history.running,
  });
  const { messages, setMessages, status } = chat;
  const busy = status === "submitted" || status === "streaming";
  const session = history.session_id ?? messages.find(({ metadata }) => metadata?.session_id)?.metadata?.session_id;

  const [news, setNews] = useState(0);
  useEffect(() => {
    if (!session) return;
    const events = new EventSource(`${BASE}/sessions/${session}/events/stream`);
    for (const type of NEWS) events.addEventListener(type, () => setNews((count) => count + 1));
    return () => events.close();
  }, [session]);

  // Never during an answer, whose stream is writing to the same messages.
  useEffect(() => {
    if (busy || news === 0) return;
    let wanted = true;
    loadHistory(id).then(
      (latest) => wanted && setMessages((shown) => withUnsent(latest.messages, shown)),
      console.error,
    );
    return () => {
      wanted = false;
    };
  }, [id, news, busy, setMessages]);

  // useChat's own `stop` only closes the connection, and the agent would go on.
  const stop = async (): Promise<void> => void (await fetch(`${API}/${id}/stop`, { method: "POST" }));
  // The AI SDK's helper for `sendAutomaticallyWhen` misses an approval that is not in the last message.
  const addToolApprovalResponse: ChatAddToolApproveResponseFunction = async (response) => {
    await chat.addToolApprovalResponse(response);
    await chat.sendMessage();
  };
  return { ...chat, busy, stop, addToolApprovalResponse };
}
