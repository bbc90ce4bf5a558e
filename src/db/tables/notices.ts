import type { Generated } from "kysely";
import type { OptionalJson } from "../json.ts";

/** Where a posted message is, for rewriting it. */
export interface MessagePlace {
  channel: string;
  ts: string;
}

export interface NoticeTables {
  /** Who has been told of an approval by Slack or e-mail, or is about to be. */
  sent_notices: {
    /** Its name in `notify`. */
    channel: string;
    approval_id: string;
    /** A keyed digest of the address. */
    recipient: string;
    tenant_id: string;
    /** "held" waits for a digest, and "digested" was in one. */
    state: "due" | "sent" | "held" | "digested";
    /** The notice that is telling them, so that two at once do not both. Null after a failed attempt. */
    notice_id: string | null;
    message: OptionalJson<MessagePlace>;
    /** When it was claimed or sent or, if it is held, when its digest is due. */
    at: Generated<Date>;
  };
}
