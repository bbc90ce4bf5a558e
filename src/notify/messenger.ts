import type { MessagePlace } from "../db/tables/notices.ts";
import type { DigestWording, Wording } from "./wording.ts";

/** Slack or e-mail. Each method throws if it is to be tried again, and `key` is then the same. */
export interface Messenger {
  /** Gives where the message is, if it can be rewritten. */
  send(to: string, wording: Wording, key: string): Promise<MessagePlace | undefined>;
  sendDigest(to: string, wording: DigestWording, key: string): Promise<void>;
  rewrite?(message: MessagePlace, wording: Wording): Promise<void>;
  /** Signs in and sends nothing. Gives a few words on what answered. */
  check(): Promise<string>;
}
