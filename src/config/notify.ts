import { z } from "zod";
import {
  callback,
  chosen,
  count,
  duration,
  expected,
  filledText,
  httpUrl,
  type Keys,
  list,
  section,
} from "./fields.ts";
import type { EmailConfig, NoticeFunction, NoticeTenant, SlackConfig, SlackPress } from "./notify-types.ts";

const MAX_CHANNELS = 20;

type To = (asked: { tenant: NoticeTenant; role: string }) => unknown;

function recipients(what: string): { to: z.ZodType<To>; digest: z.ZodType<{ after: number; every: number }> } {
  const address = filledText(`${what}, a list of them, or a function: ({ tenant, role }) => …`);
  const fixed = (schema: z.ZodType): z.ZodType<To> => schema.transform((addresses) => () => addresses);
  return {
    to: chosen((value) =>
      typeof value === "function" ? z.custom<To>() : fixed(Array.isArray(value) ? z.array(address) : address),
    ),
    digest: section('an object such as { after: 10, every: "5m" }', {
      after: count(0, 1000).default(10),
      every: duration("1s", "24h").prefault("5m"),
    }).prefault({}),
  };
}

const slack = section("slack({ … })", {
  type: z.literal("slack"),
  token: filledText("a Slack bot token"),
  signingSecret: filledText("the Slack app's signing secret").optional(),
  approver: callback<(press: SlackPress) => unknown>("({ slackUser, tenant }) => ({ user, roles })").optional(),
  url: httpUrl("the URL of Slack's Web API").optional(),
  ...recipients("the id of a Slack channel or user"),
} satisfies Keys<SlackConfig & { type: unknown }>).refine(
  ({ signingSecret, approver }) => Boolean(signingSecret) === Boolean(approver),
  "needs both signingSecret and approver for its buttons. Give both, or neither.",
);

const SMTP = 'the URL of a mail server, such as "smtps://user:password@mail.example.com"';

const email = section("email({ … })", {
  type: z.literal("email"),
  smtp: filledText(SMTP).refine(
    (url) => /^smtps?:\/\//i.test(url) && URL.canParse(url),
    `is not usable. Give ${SMTP}, with any symbols in the password percent-encoded.`,
  ),
  from: filledText("the sender's address").regex(
    /.@./,
    'is not an address. Give one such as "Agents <agents@example.com>".',
  ),
  ...recipients("an e-mail address"),
} satisfies Keys<EmailConfig & { type: unknown }>);

const call = z
  .custom<NoticeFunction>((value) => typeof value === "function", {
    error: expected("slack({ … }), email({ … }) or a function: (notice) => …"),
  })
  .transform((run) => ({ type: "function" as const, run }));

type Written = z.output<typeof slack | typeof email | typeof call>;

const channel = chosen<Written>((value) => {
  const { type } = Object(value) as { type?: unknown };
  return type === "slack" ? slack : type === "email" ? email : call;
});

/** Each is named after its kind, such as "slack" and "slack-2", so that adding another kind moves no waiting notice. */
export const notify = list("a list, such as [slack({ … })]", channel)
  .refine((all) => all.length <= MAX_CHANNELS, `has too many entries. Give at most ${MAX_CHANNELS}.`)
  .transform((all) =>
    all.map((each, index) => {
      const nth = all.slice(0, index + 1).filter(({ type }) => type === each.type).length;
      return { ...each, name: nth === 1 ? each.type : `${each.type}-${nth}` };
    }),
  );

export type CheckedChannel = z.output<typeof notify>[number];
export type CheckedSlack = Extract<CheckedChannel, { type: "slack" }>;
export type CheckedEmail = Extract<CheckedChannel, { type: "email" }>;
