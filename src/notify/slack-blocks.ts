// Slack reads nothing in the text elements of a rich_text block: no mention, link or formatting.
import type { Button, KnownBlock, RichTextBlockElement, RichTextElement } from "@slack/web-api";
import type { DigestWording, Wording } from "./wording.ts";

export interface SlackMessage {
  /** What a notification shows. */
  text: string;
  blocks: KnownBlock[];
}

const plain = (text: string): { type: "plain_text"; text: string } => ({ type: "plain_text", text });
const words = (text: string): RichTextElement => ({ type: "text", text });
const bold = (text: string): RichTextElement => ({ type: "text", text, style: { bold: true } });
const link = (url: string, text: string): RichTextElement => ({ type: "link", url, text });
const paragraph = (...elements: RichTextElement[]): RichTextBlockElement => ({ type: "rich_text_section", elements });

export const escaped = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** It has buttons if it is given `entry`, the name in `notify` whose `approver` is to judge a press. */
export function approvalMessage(
  { title, lines, input, state, url, open }: Wording,
  entry: string | undefined,
): SlackMessage {
  const elements: RichTextBlockElement[] = [
    paragraph(bold(title), ...lines.map((line) => words(`\n${line}`))),
    ...(input ? [{ type: "rich_text_preformatted" as const, elements: [{ type: "text" as const, text: input }] }] : []),
    paragraph(bold(state), words(" "), link(url, "Open its card")),
  ];
  const blocks: KnownBlock[] = [{ type: "rich_text", elements }];
  if (entry && open) {
    const value = `${entry} ${open.id} ${open.revision} ${open.seen}`;
    // Nobody allows what they were not shown.
    const offered = [...(open.whole ? [button("Allow", "primary", value)] : []), button("Deny", "danger", value)];
    blocks.push({ type: "actions", elements: offered });
  }
  return { text: escaped(title), blocks };
}

function button(label: "Allow" | "Deny", style: "primary" | "danger", value: string): Button {
  const confirm = {
    title: plain(`${label} this call?`),
    text: plain("Your decision is recorded under your name."),
    confirm: plain(label),
    deny: plain("Back"),
    style,
  };
  return { type: "button", action_id: label.toLowerCase(), text: plain(label), style, value, confirm };
}

export function digestMessage({ title, items, more, url }: DigestWording): SlackMessage {
  const elements = [
    paragraph(bold(title)),
    ...items.map((item) => paragraph(words(`${item.text} `), link(item.url, "Open"))),
    paragraph(...(more > 0 ? [words(`And ${more} more. `)] : []), link(url, "Open your inbox")),
  ];
  return { text: escaped(title), blocks: [{ type: "rich_text", elements }] };
}
