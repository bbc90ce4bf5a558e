// What Slack and e-mail say. Whatever a user or a model wrote is put on one line, in a form that no client makes a link of.
import type { NoticeApproval, NoticeTenant } from "../config/notify-types.ts";

const MAX_NAME = 80;
const MAX_SENTENCE = 400;
const MAX_INPUT = 2500;
export const MAX_DIGEST_LINES = 20;

/** Not the joiners and selectors that Persian, Indic scripts and emoji are written with. */
const HIDING = /(?![\u200c\u200d]|\ufe0f)[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const LINKING = new RegExp(
  [
    String.raw`:(?=//)|(?<=\b(?:mailto|tel|sms|callto|sip|skype|xmpp)):(?=\S)`,
    // The dot in a host's name, and the first in an IP address.
    String.raw`(?<=\S)\.(?=[\p{L}\p{M}\p{Cf}]{2}|\d{1,3}\.\d{1,3}\.\d)|(?<=[a-z\d])[。．｡](?=[a-z]{2})`,
  ].join("|"),
  "giu",
);

export const MAX_LATER = 5;

/** What an approver should know that the approval does not say. */
export interface Background {
  /** The last message that the agent had been given when it asked. */
  said: string;
  /** Those that it had not. */
  later: { count: number; first: string[] };
  /** Whether it is a write over a file that exists, or may. */
  overwrites: boolean;
}

export interface Wording {
  /** It holds nothing that a user typed. */
  title: string;
  /** Who asks, why, and what they had said. */
  lines: string[];
  /** A line for each field. */
  input: string;
  /** What it waits for, or how it ended. */
  state: string;
  url: string;
  /** While it waits. `whole` is false if only the card shows all that a decision needs. */
  open?: { id: string; revision: number; seen: number; whole: boolean };
}

export interface DigestWording {
  title: string;
  items: { text: string; url: string }[];
  /** How many are not among `items`. */
  more: number;
  url: string;
}

/** Characters that hide or reorder text, or break a line, become codes. Addresses get brackets, as in `example[.]com`. */
export function inert(text: string, max: number): string {
  const shown = text
    .slice(0, max + 1)
    .replace(HIDING, codeOf)
    .replace(LINKING, "[$&]");
  return (shown.length > max ? `${shown.slice(0, max)}…` : shown).toWellFormed();
}

const codeOf = (character: string): string => `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase()}⟩`;
const name = (text: string): string => inert(text, MAX_NAME);
const quoted = (text: string): string => `“${inert(text.replace(/\s+/g, " ").trim(), MAX_SENTENCE)}”`;

/** A name that is not a plain word is quoted, so that it cannot pass for another field and its value. */
const fieldsOf = (input: object): string[] =>
  Object.entries(input).map(
    ([key, value]) => `${/^\w+$/.test(key) ? key : JSON.stringify(key)}: ${JSON.stringify(value)}`,
  );

export function wordApproval(
  tenant: NoticeTenant,
  approval: NoticeApproval,
  { said, later, overwrites }: Background,
  url: string,
): Wording {
  const { id, revision, status, tool, agent, requested_by, reason } = approval;
  const all = fieldsOf(approval.edited_input ?? approval.input).map((field) => inert(field, MAX_INPUT));
  const text = all.join("\n") || "(no input)";
  const fits = text.length <= MAX_INPUT;
  const since = later.first.map(quoted);
  const whole = fits && !overwrites && since.length === later.count && !since.some((line) => line.endsWith("…”"));
  return {
    title: `${status === "pending" ? "Approval needed" : "Approval closed"}: ${name(tool)} at ${name(tenant.name)}`,
    lines: [
      `${name(requested_by)} asks for ${name(tool)}, through the agent ${name(agent)}.`,
      ...(reason ? [inert(reason, MAX_SENTENCE)] : []),
      ...(said.trim() ? [`The agent was answering: ${quoted(said)}`] : []),
      ...since.map((line) => `It had not read this message: ${line}`),
      ...(later.count > since.length ? [`The card has ${later.count - since.length} more.`] : []),
      ...(overwrites ? ["It would replace a file that exists. The card shows the change."] : []),
    ],
    input: fits ? text : `${text.slice(0, MAX_INPUT).toWellFormed()}…\n(The rest is on the card.)`,
    state: stateOf(approval),
    url,
    ...(status === "pending" && { open: { id, revision, seen: later.count, whole } }),
  };
}

function stateOf({ status, decisions, people, decided_by, deny_message, expires_at }: NoticeApproval): string {
  const allowed = decisions.filter(({ result }) => result === "allow");
  // An edit voids what was signed before it, so only the first can have made one.
  const [first, ...others] = allowed.map(({ user }) => name(user));
  const signed = allowed[0]?.edited
    ? `Edited and allowed by ${first}${others.length > 0 ? `, and then allowed by ${others.join(", ")}` : ""}.`
    : `Allowed by ${[first, ...others].join(", ")}.`;
  if (status === "allowed") return signed;
  if (status === "denied")
    return `Denied by ${name(decided_by ?? "")}${deny_message ? `: ${quoted(deny_message)}` : "."}`;
  if (status === "expired") return "Expired, as nobody decided in time.";
  if (status === "cancelled") return "Cancelled. It needs no decision any more.";
  const waits = allowed.length > 0 ? `${signed} It needs ${people - allowed.length} more.` : "It waits for a decision.";
  return expires_at ? `${waits} It expires at ${expires_at.slice(0, 16).replace("T", " ")} UTC.` : waits;
}

export const wordGone = (url: string): Wording => ({
  title: "Approval closed",
  lines: [],
  input: "",
  state: "Its conversation was deleted.",
  url,
});

/** `first` are the oldest of `count`. */
export function wordDigest(
  tenant: NoticeTenant,
  { count, first }: { count: number; first: readonly NoticeApproval[] },
  link: (approvalId?: string) => string,
): DigestWording {
  return {
    title: `${count === 1 ? "1 more approval waits" : `${count} more approvals wait`} at ${name(tenant.name)}`,
    items: first.map(({ id, requested_by, tool, input }) => ({
      text: `${name(requested_by)} asks for ${name(tool)}: ${inert(fieldsOf(input).join(", "), 2 * MAX_NAME)}`,
      url: link(id),
    })),
    more: count - first.length,
    url: link(),
  };
}
