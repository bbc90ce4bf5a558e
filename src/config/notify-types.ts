// What a config can say about who hears of approvals.
import type { Duration } from "./define.ts";

export interface NoticeTenant {
  id: string;
  name: string;
  vars: Record<string, string>;
}

/** Named as in `GET /v1/approvals/{id}`. These are the fields that a notice mostly needs. */
export interface NoticeApproval {
  id: string;
  status: "pending" | "allowed" | "denied" | "expired" | "cancelled";
  session_id: string;
  agent: string;
  server: string;
  tool: string;
  input: Record<string, unknown>;
  revision: number;
  requested_by: string;
  /** Empty if the session's own user decides. */
  roles: string[];
  people: number;
  decisions: { user: string; result: "allow" | "deny"; edited: boolean; at: string | null }[];
  rule: string;
  reason: string | null;
  decided_by: string | null;
  edited_input: Record<string, unknown> | null;
  deny_message: string | null;
  created_at: string;
  expires_at: string | null;
  closed_at: string | null;
}

export interface Notice {
  /** The same each time that this notice is tried. */
  id: string;
  type: "approval.requested" | "approval.escalated" | "approval.decided" | "approval.expired" | "approval.cancelled";
  tenant: NoticeTenant;
  /** As it is now, which may be later than the event. */
  approval: NoticeApproval;
  /** Of its card in the console. Null if the config has no `publicUrl`. */
  url: string | null;
}

/** A throw has the notice tried again. */
export type NoticeFunction = (notice: Notice) => unknown;

type Addresses = string | readonly string[] | null | undefined;

export interface Recipients {
  /** Who is told of an approval that is given to a role. A function is asked for each role. */
  to: string | readonly string[] | ((asked: { tenant: NoticeTenant; role: string }) => Addresses | Promise<Addresses>);
  /** Past `after` notices of one tenant in the time `every`, a recipient gets the rest as one. Default: 10 and "5m". */
  digest?: { after?: number; every?: Duration };
}

export interface SlackPress {
  /** The id of the Slack user who pressed a button, such as "U012AB3CD". */
  slackUser: string;
  /** The id of that user's own workspace. In a shared channel it may be another company's. */
  slackTeam: string | undefined;
  /** The approval's. */
  tenant: NoticeTenant;
}

type SlackApprover = { user: string; roles: readonly string[] } | null | undefined | false;

export interface SlackConfig extends Recipients {
  /** A bot token with the scope `chat:write`. */
  token: string;
  /** With `approver`, messages get buttons. */
  signingSecret?: string;
  /** Who a Slack user is in a tenant. Give nothing for one who may decide nothing there. */
  approver?(press: SlackPress): SlackApprover | Promise<SlackApprover>;
  /** Of the Web API. Default: "https://slack.com/api/". */
  url?: string;
}

export interface EmailConfig extends Recipients {
  /** The mail server, such as "smtps://user:password@mail.example.com". */
  smtp: string;
  from: string;
}

export type NotifyConfig = NoticeFunction | ({ type: "slack" } & SlackConfig) | ({ type: "email" } & EmailConfig);

/** For `notify`: posts each approval to Slack. It needs the package @slack/web-api. */
export const slack = (config: SlackConfig): NotifyConfig => ({ ...config, type: "slack" });

/** For `notify`: mails each approval. It needs the package nodemailer. */
export const email = (config: EmailConfig): NotifyConfig => ({ ...config, type: "email" });
