// The CLI removes a file that the provider refuses, and tells only the model (see test/provider-faults.test.ts).
import type { StepBlock } from "../db/tables/calls.ts";
import type { Message } from "../egress/conversation/messages.ts";
import type { Work } from "./take-up.ts";

const dataOf = ({ source }: StepBlock): unknown => (source as { data?: unknown } | undefined)?.data;

/** What to tell the user of a message's files that are not among the messages that the model got. */
export function lostFiles(
  { message, fileNames }: Pick<Work, "message" | "fileNames">,
  sent: readonly Message[],
  reason = "It could not be read.",
): string | undefined {
  const got = sent.flatMap(({ content }) => content);
  const files = [...fileNames].map(([index, name]) => ({ name, block: message.content[index] as StepBlock }));
  const lost = ["document", "image"].flatMap((type) => {
    const [given, arrived] = [
      files.filter(({ block }) => block.type === type),
      got.filter((block) => block.type === type),
    ];
    const unseen = given.filter(({ block }) => !arrived.some((other) => dataOf(other) === dataOf(block)));
    const names = unseen.map(({ name }) => name);
    // An image that the CLI has scaled down is unseen too, but it is there.
    const missing = type === "image" ? given.length - arrived.length : unseen.length;
    return missing <= 0 ? [] : missing < names.length ? [`${missing} of ${names.join(", ")}`] : names;
  });
  if (lost.length === 0) return undefined;
  return `The model did not get ${lost.join(", ")}. ${reason} An agent that can read files can have it as a resource instead.`;
}
