// A thinking block is signed over all that came before it, and the CLI's copy of a conversation drifts from what the
// provider saw: a pause splits a batch of calls, and the CLI rewrites inputs and removes files. So a request is made of
// the exchanges on record, byte for byte, and takes from the CLI only what is new. test/system/unbroken.test.ts pins it.

import type { Step, StepBlock } from "../../db/tables/calls.ts";
import type { Exchange, Head, Told } from "../../db/tables/exchanges.ts";
import { blamesConversation, isRefusal, type ProviderFailure } from "../failure.ts";
import { adopt } from "./adopt.ts";
import { changesSince, toldBy } from "./changes.ts";
import { BINDING_BETA, type Draft, type DropCause, draft } from "./draft.ts";
import { blocksOf, bodyJson, countThinking, digest, type Message, type RequestBody, readMessages } from "./messages.ts";
import { messagesAfter, notRunYet, regroup } from "./new-messages.ts";
import { onceEach } from "./once-each.ts";
import { findReply } from "./replies.ts";

const TOOL_CHANGES_BETA = "mid-conversation-tool-changes-";
/** Some models take no more in a request. Past its model's limit, the CLI leaves out the oldest. */
const MAX_FILES = 100;
const SUMMARY = "This session is being continued from a previous conversation";

/** The CLI's request, and what Tenantry knows of its conversation. */
export interface Source {
  body: RequestBody;
  betas: readonly string[];
  /** The cloud that `body` and `betas` have been fitted to. What is on record may hold things that another refuses. */
  dialect?: string | undefined;
  exchanges: readonly Exchange[];
  /** The text of every `system.message` so far. */
  instructions: readonly string[];
  /** The text of the message that resumes a turn. */
  marker: string;
  /** The calls of the last step that the CLI has yet to be given again. It may compact before it is. */
  pending?: readonly string[];
  /** For a conversation with no exchange on record: its open turn's last step, and whether its agent was edited. */
  unrecorded?: { lastStep: Step | undefined; edited: boolean };
}

/** The request that only adds to the last exchange, or a fresh start where there can be none. */
export function compose(source: Source): Draft {
  const { body, betas, instructions } = source;
  const messages = readMessages(body, source.marker);
  const exchanges = source.exchanges.length > 0 ? source.exchanges : adopted(source, messages);
  const [first] = exchanges;
  if (!first?.head || first.head.model !== body.model || first.head.dialect !== source.dialect)
    return afresh(source, "change");
  if (first.head.summary !== summaryOf(messages) || findReply(messages, first.reply) < 0)
    return afresh(source, "compaction");

  // The CLI takes back a turn that the model refused, and so must this.
  const kept = exchanges.slice(0, exchanges.findLastIndex(({ reply }) => findReply(messages, reply) >= 0) + 1);
  const before = kept.findLast(({ told }) => told)?.told as Told;
  const { blocks, told } = changesSince(before, body, instructions);
  const takes = ({ type }: StepBlock): boolean =>
    takesSystemMessages(body) && (type === "text" || betas.some((beta) => beta.startsWith(TOOL_CHANGES_BETA)));
  if (!blocks.every(takes)) return afresh(source, "change");
  const since = messagesAfter([...messages, notRunYet(source.pending ?? [])], kept.at(-1) as Exchange);
  const added = [...since, ...systemMessage(blocks)];
  const parts = { head: first.head, kept, added, told, changed: blocks.length > 0 };
  const next = { ...draft(source, messages, parts), adopts: exchanges !== source.exchanges };
  const files = kept.reduce((sum, exchange) => sum + filesOn(exchange), filesIn(JSON.stringify(added)));
  return (files > MAX_FILES && withFewerFiles(source, next)) || next;
}

/** The CLI cannot mend what it never sent. Its own copy, without the thinking, is the way out, if that differs. */
export function afterRefusal(source: Source, sent: Draft, failure: ProviderFailure): Draft | undefined {
  if (!blamesConversation(failure)) return isRefusal(failure) ? withFewerFiles(source, sent) : undefined;
  const fresh = afresh(source, "refusal");
  return bodyJson(fresh.body) === bodyJson(sent.body) ? undefined : fresh;
}

/** A fresh start, if the CLI has taken out an image or a document that is on record. */
function withFewerFiles(source: Source, whole: Draft): Draft | undefined {
  const fresh = afresh(source, "files");
  return filesIn(fresh.body.messages) < filesIn(whole.body.messages) ? fresh : undefined;
}

const filesIn = (json: string): number => json.match(/"type":"(?:image|document)"/g)?.length ?? 0;
const filesOn = onceEach(({ messages }: Exchange) => filesIn(messages));

/** The CLI's own copy, under the current prompt and tools. With no thinking left in it, no signature can fail. */
function afresh(source: Source, cause: DropCause): Draft {
  const { body, exchanges, instructions } = source;
  const messages = readMessages(body, source.marker);
  const blocks = instructions.flatMap(blocksOf);
  const atTheEnd = blocks.length === 0 || (cause !== "refusal" && takesSystemMessages(body));
  const head = {
    ...headOf(body, messages),
    dialect: source.dialect,
    ...(!atTheEnd && { system: [...blocksOf(body.system), ...blocks] }),
  };
  const added = [...regroup(messages), ...systemMessage(atTheEnd ? blocks : [])];
  const told = { ...toldBy(body), instructions: instructions.length };
  // The CLI has already taken another model's thinking out of its copy. What a summary replaces is not lost.
  const recorded = cause === "compaction" ? [] : JSON.parse(`[${exchanges.map((kept) => kept.messages).join()}]`);
  const dropped = Math.max(countThinking(messages), countThinking(recorded));
  return {
    ...draft(source, messages, { head, kept: [], added, told, changed: true }),
    fresh: { cause, replaces: exchanges, dropped },
  };
}

/** Nothing says what its thinking was signed over, so the provider is asked to drop what fails, rather than refuse. */
function adopted({ body, unrecorded }: Source, messages: Message[]): Exchange[] {
  const exchange = unrecorded && !unrecorded.edited && adopt(messages, unrecorded.lastStep);
  if (!exchange) return [];
  const betas = takesSystemMessages(body) && countThinking(messages) > 0 ? [BINDING_BETA] : [];
  return [{ ...exchange, head: headOf(body, messages), told: { ...toldBy(body), betas } }];
}

function headOf({ model, system, tools }: RequestBody, messages: readonly Message[]): Head {
  return { model, system, tools, summary: summaryOf(messages) };
}

export const isSummary = ({ text }: StepBlock): boolean => text?.startsWith(SUMMARY) === true;

function summaryOf([first]: readonly Message[]): string {
  return digest(first?.content.find(isSummary)?.text?.trim() ?? "");
}

/** The CLI knows which models do, and sends those one of its own. */
const takesSystemMessages = ({ messages }: RequestBody): boolean => messages.some(({ role }) => role === "system");
const systemMessage = (content: StepBlock[]): Message[] => (content.length > 0 ? [{ role: "system", content }] : []);
