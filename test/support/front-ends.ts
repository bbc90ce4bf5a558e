import { HttpAgent } from "@ag-ui/client";
import { Chat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from "ai";

const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

/** The object behind `useChat`, set up as the manual says. */
export function openChat({ baseURL, apiKey }, id = "chat-1", { agent = "desk", ...more } = {}) {
  return new Chat({
    id,
    transport: new DefaultChatTransport({ api: `${baseURL}/v1/ai-sdk/${agent}`, headers: bearer(apiKey) }),
    sendAutomaticallyWhen: (chat) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(chat) || lastAssistantMessageIsCompleteWithToolCalls(chat),
    ...more,
  });
}

/** The same after a reload of the page. */
export async function reloadChat(client, id = "chat-1", more = {}) {
  const { messages } = await client.get(`/v1/ai-sdk/${more.agent ?? "desk"}/${encodeURIComponent(id)}`);
  return openChat(client, id, { messages, ...more });
}

export const partsOf = (chat, type: string) =>
  chat.messages.flatMap(({ parts }) => parts.filter((part) => part.type === type));
export const textsOf = (chat) => partsOf(chat, "text").map(({ text }) => text);

export function openThread({ baseURL, apiKey }, threadId = "thread-1", agent = "desk") {
  const thread = new HttpAgent({ url: `${baseURL}/v1/ag-ui/${agent}`, headers: bearer(apiKey), threadId });
  const events = [];
  thread.subscribe({ onEvent: ({ event }) => void events.push(event) });
  return Object.assign(thread, {
    events,
    say(content, parameters = {}) {
      thread.addMessage({ id: crypto.randomUUID(), role: "user", content });
      return thread.runAgent(parameters);
    },
    withRole: (role: string) => thread.messages.filter((message) => message.role === role),
    texts: () => thread.messages.flatMap(({ role, content }) => (role === "assistant" && content ? [content] : [])),
  });
}

export const approve = ({ id }, payload = { approved: true }) => ({
  resume: [{ interruptId: id, status: "resolved", payload }],
});
