/** A session's stream. Data is "" for "the log has grown, or the session is gone", an array with new events, or a `Preview`. */
export const streamTopic = (sessionId: string): string => `stream:${sessionId}`;

/** Tells a session's holder to look again: its inbox has grown, or it was archived or deleted. */
export const inboxTopic = (sessionId: string): string => `inbox:${sessionId}`;

/** A stream has opened in the middle of a turn, and wants the previews of the answer so far. */
export const previewsTopic = (sessionId: string): string => `previews:${sessionId}`;

/** A job was sent. */
export const JOBS_TOPIC = "jobs";

/** Something of the tenant named in the data was deleted, so workers should drop local copies and collect blobs. */
export const DELETIONS_TOPIC = "deletions";

/** A turn gave up its slot. */
export const SLOTS_TOPIC = "slots";

/** A tenant's limits changed. */
export const LIMITS_TOPIC = "limits";

/** A session of the team wants waking. */
export const teamTopic = (key: string): string => `team:${key}`;

/** A message is likely soon, for the session whose tenant and id are the data. A worker with room may start its process. */
export const WARM_TOPIC = "warm";
