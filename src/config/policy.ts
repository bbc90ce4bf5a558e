// The schemas of approvals, allowances and rules.
import { z } from "zod";
import type { Customer } from "./define.ts";
import { readsAsMonths } from "./duration.ts";
import {
  callback,
  chosen,
  count,
  duration,
  either,
  expected,
  filledText,
  type Keys,
  list,
  oneOf,
  orFunction,
  section,
  text,
} from "./fields.ts";
import type {
  AllowanceConfig,
  ApprovalConfig,
  ApprovalTerms,
  HistoryFilter,
  Rule,
  RuleConfig,
  RuleInput,
} from "./policy-types.ts";

export const MAX_ROLES = 20;
const MAX_PEOPLE = 20;
const MAX_ENTRIES = 50;
const MAX_NAME = 100;
const MAX_HISTORY = 1000;

export type FromCall = (call: RuleInput) => unknown;

export interface CheckedTerms {
  /** With none, the session's user or an admin decides. */
  roles: string[];
  people: number;
  editable?: string[] | undefined;
  expiresMs?: number | undefined;
  escalate?: { afterMs: number; to: string[] } | undefined;
  wait?: ApprovalTerms["wait"];
}

export interface CheckedApproval extends CheckedTerms {
  when?: FromCall | undefined;
  /** Set where a tenant's toolset has the tool always ask. */
  forced?: true;
}

/** Each approval that applies to a call must be met. */
export type Policy = "allow" | CheckedApproval[];

export const waitsInBackground = (policy: "allow" | readonly ("deny" | CheckedTerms)[] | undefined): boolean =>
  Array.isArray(policy) && policy.some((terms) => terms !== "deny" && terms.wait === "background");

/** Where one of a list of approvals stands in the config. One that is alone has no index. */
export const placeOf = (key: string, approvals: readonly CheckedApproval[], index: number): string =>
  approvals.length > 1 ? `${key}[${index}]` : key;

export interface CheckedRule {
  name: string;
  observes: boolean;
  check: FromCall;
}

const oneOrMore = <Item>(item: z.ZodType<Item>, max: number): z.ZodType<Item[]> =>
  chosen((value) =>
    Array.isArray(value)
      ? z.array(item).min(1, "is an empty list. Give one at least, or leave it out.").max(max, `has over ${max} items.`)
      : item.transform((one) => [one]),
  );

const roles = oneOrMore(filledText("the name of a role"), MAX_ROLES).transform((names) => [...new Set(names)]);

const name = filledText("a name")
  .max(MAX_NAME, `is over ${MAX_NAME} characters. Shorten it.`)
  .regex(/^\P{Cc}*$/u, "holds a control character. Take it out.");

/** What the gate itself gives as the rule behind a verdict. */
const RESERVED =
  /^((default|tools|agents|input|available|workspace|network|repeat|credential|authority|disabled|cli|journal|in_background)$|grant_|rules\[|(tools|builtins|permissions)\.)/;

const span = text('a duration such as "24h" or "30d"')
  .refine((given) => !readsAsMonths(given), 'would mean minutes. For a month write "30d", and for minutes a small "m".')
  .pipe(duration("1ms", "3660d"));

const termKeys = {
  by: roles.optional(),
  people: count(1, MAX_PEOPLE).default(1),
  editable: list("a list of the input's fields", text("the name of a field")).unwrap().optional(),
  expires: duration("1ms", "365d").optional(),
  escalate: section('an object such as { after: "4h", to: "director" }', {
    after: duration("1ms", "365d"),
    to: roles,
  }).optional(),
  wait: oneOf(["turn", "background"]).optional(),
} satisfies Keys<ApprovalTerms>;

function checkTerms(written: z.output<z.ZodObject<typeof termKeys>>, context: z.RefinementCtx): CheckedTerms {
  const { by = [], people, editable, expires, escalate, wait } = written;
  const refuse = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
  if (people > 1 && by.length === 0) refuse("people", 'needs a role to draw them from. Add one, as in by: "manager".');
  if (escalate && expires !== undefined && escalate.after >= expires)
    refuse("escalate", 'would come once the approval has expired. Make "after" shorter than "expires".');
  const escalation = escalate && { afterMs: escalate.after, to: escalate.to };
  return { roles: by, people, editable, expiresMs: expires, escalate: escalation, wait };
}

export const approvalTerms = section('an approval, such as { by: "manager" }', termKeys).transform(checkTerms);
export const TERM_KEYS = Object.keys(termKeys);

export const approval = section('an approval, such as { by: "manager" }, or {} to always ask', {
  when: callback<FromCall>("({ input, tenant, user }) => boolean").optional(),
  ...termKeys,
} satisfies Keys<ApprovalConfig>).transform(
  ({ when, ...terms }, context): CheckedApproval => ({ when, ...checkTerms(terms, context) }),
);

export const approvals = oneOrMore(approval, MAX_ENTRIES);

export const policyWord = oneOf(["allow", "ask"]).transform(
  (word): Policy => (word === "ask" ? approvals.parse({}) : word),
);

const MAX = "a finite number from 0 up, or a function that gives a number";

const allowance = section('an allowance, such as { sum: "amount", per: "user", within: "24h", max: 500 }', {
  name: name.optional(),
  sum: orFunction<FromCall, string>(filledText("the name of a field, or a function")).optional(),
  per: orFunction<FromCall, "session" | "user" | "tenant">(
    oneOf(["session", "user", "tenant"], "a function, such as ({ input }) => input.order"),
  ),
  within: span.optional(),
  max: orFunction<(customer: Customer) => unknown, number>(
    z.number({ error: expected(MAX) }).min(0, `is negative. Give ${MAX}.`),
  ),
  over: either(approvalTerms, oneOf(["deny"], 'an approval, such as { by: "manager" }')).prefault("deny"),
} satisfies Keys<AllowanceConfig>).transform(({ within, ...rest }) => ({ ...rest, withinMs: within }));

export type WrittenAllowance = z.output<typeof allowance>;

export const allowances = list("a list of allowances", allowance)
  .unwrap()
  .max(MAX_ENTRIES, `has over ${MAX_ENTRIES} items.`)
  .optional();

const check = callback<Rule>("({ server, tool, input }) => undefined | { deny } | { ask }");

const rule = either(
  section('a function, or a rule such as { name: "weekends", mode: "observe", check }', {
    name: name
      .refine((given) => !RESERVED.test(given), "is one that Tenantry's own checks go by. Choose another.")
      .optional(),
    mode: oneOf(["enforce", "observe"]).optional(),
    check,
  } satisfies Keys<RuleConfig>),
  check.transform((only): RuleConfig => ({ check: only })),
);

export const rules = list("a list of rules", rule).transform((written) =>
  written.map(
    ({ name: given, mode, check: run }, index): CheckedRule => ({
      name: given ?? `rules[${index}]`,
      observes: mode === "observe",
      check: run,
    }),
  ),
);

export const historyFilter = section('a filter, such as { per: "user", tool: "refund", within: "24h" }', {
  per: oneOf(["session", "user", "tenant"]).default("session"),
  tool: text("the name of a tool").optional(),
  server: text("the name of a server").optional(),
  outcome: oneOf(["succeeded", "failed", "unknown", "denied", "cancelled"]).optional(),
  within: span.optional(),
  limit: count(1, MAX_HISTORY).default(100),
} satisfies Keys<HistoryFilter>);
