// The CLI removes a file that the provider refuses, and tells only the model (see test/lost-files.test.ts).
import type { StepBlock } from "../../db/tables/calls.ts";
import type { Exchange } from "../../db/tables/exchanges.ts";
import type { Draft } from "../../egress/conversation/draft.ts";
import { digest, type Message } from "../../egress/conversation/messages.ts";
import { type ProviderFailure, tooLarge } from "../../egress/failure.ts";
import type { Work } from "../turn/work.ts";

/** What to call files, by a digest of each as it was sent. */
type Names = NonNullable<Exchange["files"]>;

const TOO_MANY = "The conversation has more images and documents than the model provider takes.";
const REMEDY = "An agent that can read files can have it as a resource instead.";

const keyOf = ({ source }: StepBlock): string => digest(String((source as { data?: unknown } | undefined)?.data));
const filesOfType = (messages: readonly Message[], kind: string): string[] =>
  messages.flatMap(({ content }) => content.filter(({ type }) => type === kind).map(keyOf));

/**
 * The names to keep with an answered request, and what to tell the user of the files that it went without. `opening` is
 * the turn, if this was its first step. A file that an ordinary compaction sums up is no news.
 */
export function followFiles(
  { body, added, fresh }: Draft,
  opening: Work | undefined,
  refusal: ProviderFailure | undefined,
  megabytes: number,
): { files?: Names; notices?: string[] } {
  const replaces = fresh?.replaces ?? [];
  if (!opening?.fileNames.size && !replaces.some(({ files }) => files)) return {};
  const [now, earlier] = [opening && traceFiles(opening, added), traceEarlierFiles(replaces, added)];
  // The CLI may sum up a large conversation before it has tried to send it.
  const outgrown =
    replaces.reduce((size, { messages }) => size + messages.length, body.messages.length) > megabytes * 2 ** 20;
  const reason = refusal?.message ?? (outgrown ? tooLarge(megabytes).message : fresh?.cause === "files" && TOO_MANY);
  const notices = [
    lostFiles("did not get", now?.lost ?? [], refusal?.message),
    reason && lostFiles("no longer has", earlier.lost, reason),
  ];
  return { files: { ...earlier.got, ...now?.got }, notices: notices.filter((notice) => typeof notice === "string") };
}

/** Which files of a turn's message are among the messages that the model got. */
function traceFiles({ message, fileNames }: Work, sent: readonly Message[]): { got: Names; lost: string[] } {
  const got: Names = {};
  const files = [...fileNames].map(([index, name]) => ({ name, block: message.content[index] as StepBlock }));
  const lost = ["document", "image"].flatMap((type) => {
    const given = files
      .filter(({ block }) => block.type === type)
      .map(({ name, block }) => ({ name, key: keyOf(block) }));
    const arrived = filesOfType(sent, type);
    for (const { name, key } of given) if (arrived.includes(key)) got[key] = name;
    const unseen = given.filter(({ key }) => !arrived.includes(key)).map(({ name }) => name);
    // An image that the CLI has scaled down is unseen too, but it is there.
    const scaled = type === "image" ? arrived.filter((key) => !got[key]) : [];
    const missing = unseen.length - scaled.length;
    if (missing > 0) return scaled.length > 0 ? [`${missing} of ${unseen.join(", ")}`] : unseen;
    for (const [index, name] of unseen.entries()) got[scaled.at(index - unseen.length) as string] = name;
    return [];
  });
  return { got, lost };
}

/** Which files of the exchanges before a fresh start are among its messages. */
function traceEarlierFiles(before: readonly Exchange[], sent: readonly Message[]): { got: Names; lost: string[] } {
  const arrived = ["document", "image"].flatMap((type) => filesOfType(sent, type));
  const named = before.flatMap(({ files = {} }) => Object.entries(files));
  return {
    got: Object.fromEntries(named.filter(([key]) => arrived.includes(key))),
    lost: named.filter(([key]) => !arrived.includes(key)).map(([, name]) => name),
  };
}

/** What to tell the user of files that the model `verb`, such as "did not get". Undefined if there are none. */
export function lostFiles(
  verb: string,
  names: readonly string[],
  reason = "It could not be read.",
): string | undefined {
  return names.length > 0
    ? `The model ${verb} ${names.join(", ")}. ${reason.replace(/\.?$/, ".")} ${REMEDY}`
    : undefined;
}
